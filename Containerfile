# Hatstand with a working sandbox. Start it with compose.yaml, which has the options that it needs.

FROM debian:trixie-slim AS base
# What agents' commands and MCP servers can use. Add your projects' toolchains here.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates curl git git-lfs nodejs npm openssh-client procps \
        python-is-python3 python3-pip python3-venv ripgrep tini tzdata \
    && rm -rf /var/lib/apt/lists/*

FROM base AS build
COPY . /source
RUN python3 -m venv /opt/hatstand \
    && /opt/hatstand/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source uv

FROM base
COPY --from=build /opt/hatstand /opt/hatstand
ARG UID=1000
RUN useradd --create-home --uid "$UID" hatstand \
    && install --directory --owner hatstand --mode 700 /data \
    && install --directory --owner hatstand /projects \
    && ln --symbolic /opt/hatstand/bin/hatstand /usr/local/bin/ \
    && cp /opt/hatstand/bin/uv /opt/hatstand/bin/uvx /usr/local/bin/
USER hatstand
ENV HATSTAND_HOME=/data LANG=C.UTF-8
VOLUME /data
EXPOSE 8737
ENTRYPOINT ["tini", "--", "hatstand"]
CMD ["serve", "--host", "0.0.0.0", "--no-browser"]
