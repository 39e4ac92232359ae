"""Serves the page: its one HTML document, its static files and its web manifest."""

import gzip
import hashlib
import json
import posixpath
import re
import secrets
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from string import Template

from flask import Blueprint, Response, request

from hatstand.api import guards
from hatstand.api.context import services
from hatstand.errors import NotFound

blueprint = Blueprint("page", __name__)

DEFAULT_HUE = 255
ENTRY_MODULE = "src/main.js"
MEDIA_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".png": "image/png",
}
IMPORT_MAP = {
    "lit-html": "vendor/lit-html/lit-html.js",
    "lit-html/": "vendor/lit-html/",
    "marked": "vendor/marked/lib/marked.esm.js",
    "vendor/": "vendor/",
}
STATIC_IMPORT = re.compile(rb'(?:\bfrom|^import)\s*"([^"]+)"', re.MULTILINE)
# Comments that begin a line. With their types they are much of the page's weight on the wire.
COMMENT = re.compile(rb"^ *(?://[^\n]*|/\*\*.*?\*/)", re.MULTILINE | re.DOTALL)
SHELL_STYLES = (
    "tokens",
    "base",
    "surfaces",
    "controls",
    "overlays",
    "shell",
    "sessions",
    "composer",
)
POLICY = (
    "default-src 'none'; script-src 'self' 'nonce-{nonce}'; style-src 'self' 'nonce-{nonce}'; "
    "img-src 'self' data: blob:; connect-src 'self'; worker-src 'self'; manifest-src 'self'; "
    "frame-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
# The highlighter runs as a worker, which takes its policy from its own script's reply.
WORKER_POLICY = "default-src 'none'; script-src 'self'"


@dataclass(frozen=True)
class StaticFile:
    content: bytes
    media_type: str

    @cached_property
    def compressed(self) -> bytes:
        return gzip.compress(self.content, 6, mtime=0)

    def response(self, cache_control: str, policy: str) -> Response:
        response = Response(self.content, mimetype=self.media_type)
        if request.accept_encodings["gzip"]:
            response.set_data(self.compressed)
            response.content_encoding = "gzip"
        response.headers["Vary"] = "Accept-Encoding"
        response.headers["Cache-Control"] = cache_control
        response.headers["Content-Security-Policy"] = policy
        return response


class Frontend:
    """The page's files, read once, so that an address never changes its content."""

    def __init__(self, root: Path) -> None:
        self.files = {
            path.relative_to(root).as_posix(): StaticFile(
                path.read_bytes(), MEDIA_TYPES[path.suffix]
            )
            for path in sorted(root.rglob("*"))
            if path.suffix in MEDIA_TYPES
        }
        for name, file in self.files.items():
            if name.startswith("src/"):
                self.files[name] = StaticFile(_without_comments(file.content), file.media_type)
        styles = b"".join(self.files[f"styles/{name}.css"].content for name in SHELL_STYLES)
        self.files["styles.css"] = StaticFile(styles, "text/css")
        digest = hashlib.sha256()
        for name, file in self.files.items():
            digest.update(name.encode() + file.content)
        self.version = digest.hexdigest()[:12]
        self.prefix = f"/static/{self.version}/"
        self._document = Template((root / "index.html").read_text("utf-8"))
        self._preloads = "".join(
            f'<link rel="modulepreload" href="{self.prefix}{name}">'
            for name in self._modules_needed_by(ENTRY_MODULE)
        )

    def document(self, hue: int, nonce: str) -> str:
        imports = {name: self.prefix + path for name, path in IMPORT_MAP.items()}
        return self._document.substitute(
            static=self.prefix,
            hue=hue,
            nonce=nonce,
            import_map=json.dumps({"imports": imports}),
            preloads=self._preloads,
        )

    def _modules_needed_by(self, entry: str) -> list[str]:
        """Named in the document, they load side by side rather than one level at a time."""
        found = [entry]
        for importer in found:
            for specifier in STATIC_IMPORT.findall(self.files[importer].content):
                name = _resolve(specifier.decode(), importer)
                if name in self.files and name not in found:
                    found.append(name)
        return found


def _without_comments(script: bytes) -> bytes:
    """Their line breaks stay, so that an error names the line it has in the source."""
    return COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), script)


def _resolve(specifier: str, importer: str) -> str:
    if specifier.startswith("."):
        return posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier))
    package, slash, rest = specifier.partition("/")
    return IMPORT_MAP.get(package + slash, "") + rest


@cache
def frontend() -> Frontend:
    return Frontend(Path(str(files("hatstand.frontend"))))


def _hue_of(name: str | None) -> int:
    """A stranger gets the default, so that the colour does not tell which profiles exist."""
    if name is None or not guards.signed_in():
        return DEFAULT_HUE
    try:
        return services().profiles.get(name).hue
    except NotFound:
        return DEFAULT_HUE


@blueprint.get("/")
@blueprint.get("/p/<profile>", strict_slashes=False)
@blueprint.get("/p/<profile>/<path:rest>")
def document(profile: str | None = None, rest: str = "") -> Response:
    nonce = secrets.token_urlsafe(16)
    html = StaticFile(frontend().document(_hue_of(profile), nonce).encode(), "text/html")
    return html.response("no-store", POLICY.format(nonce=nonce))


@blueprint.get("/static/<version>/<path:name>")
def static_file(version: str, name: str) -> Response:
    file = frontend().files.get(name)
    if file is None or version != frontend().version:
        raise NotFound("This version of Hatstand has no such file. Reload the page.")
    return file.response("public, max-age=31536000, immutable", WORKER_POLICY)


@blueprint.get("/manifest.webmanifest")
def manifest() -> Response:
    icons = [
        {
            "src": f"{frontend().prefix}app-icons/{size}.png",
            "sizes": f"{size}x{size}",
            "type": "image/png",
            "purpose": "any maskable",
        }
        for size in (192, 512)
    ]
    description = {
        "id": "/",
        "name": "Hatstand",
        "short_name": "Hatstand",
        "description": "A console for using AI agents under several identities",
        "start_url": "/",
        "display": "standalone",
        "background_color": "#151618",
        "theme_color": "#151618",
        "icons": icons,
    }
    return Response(json.dumps(description), mimetype="application/manifest+json")
