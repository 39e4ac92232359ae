"""How a profile's agent is started: its command, environment, folder and model."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from hatstand.errors import NotReady
from hatstand.profiles.endpoints.models import Endpoint, resolve_endpoint
from hatstand.profiles.folders.paths import absolute
from hatstand.profiles.profile import Profile
from hatstand.runtimes.acp import environment
from hatstand.runtimes.acp.presets import CUSTOM, Preset, preset_of
from hatstand.sandbox import availability

_NO_KEY = "no-key-needed"
_OR_OWN_ACCOUNT = "To use the agent's own sign-in instead, name no provider."


@dataclass(frozen=True, kw_only=True)
class Launch:
    profile: Profile
    preset: Preset
    prefix: tuple[str, ...]
    command: tuple[str, ...]
    env: Mapping[str, str] = field(repr=False)  # `wired_environment` adds the endpoint.
    confined: bool
    workspace: Path
    folder: str  # The workspace as the agent's side names it.
    model: str | None  # As the agent names it.
    endpoint: Endpoint | None  # The provider that it is pointed at.
    session_id: str | None = None
    repository: Path | None = None  # Set when the workspace is a worktree made from it.
    attachments: Path | None = None

    @property
    def wired_to(self) -> tuple[str, str] | None:
        """The URL and model that a known agent was configured for."""
        endpoint = self.endpoint if self.preset.wiring else None
        return (endpoint.base_url, endpoint.model_id) if endpoint else None

    @property
    def relayed(self) -> bool:
        """Whether its model requests pass the key relay, which only a sandbox can reach."""
        return self.confined and self.endpoint is not None

    @property
    def binds_session(self) -> bool:
        return bool(self.wired_to and self.preset.wiring and self.preset.wiring.binds_session)

    @property
    def name(self) -> str:
        return "The agent" if self.preset is CUSTOM else self.preset.name


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode(errors="replace")).hexdigest()[:16]


def identity(profile: Profile) -> str:
    """Changes when the profile comes to run another agent."""
    return digest(profile.runtime.preset, profile.runtime.prefix, profile.runtime.command)


def is_confined(profile: Profile) -> bool:
    """Also true where it cannot start at all, for want of a sandbox."""
    return profile.runtime.wants_sandbox and not (
        profile.sandbox.allow_missing and availability.problem()
    )


def names_a_provider(profile: Profile) -> bool:
    return bool(profile.model.provider or profile.model.endpoint.base_url)


def wired_endpoint(
    profile: Profile, preset: Preset, model: str | None, provider: str | None
) -> Endpoint | None:
    """Where the agent is to send its requests. None leaves that to its own sign-in."""
    if not (provider or names_a_provider(profile)):
        return None
    if preset is CUSTOM:  # It may have no use for the provider, so a fault there stops nothing.
        with suppress(NotReady):
            return resolve_endpoint(profile)
        return None
    try:
        endpoint = resolve_endpoint(profile, model, provider)
    except NotReady as error:
        raise NotReady(f"{error.message} {_OR_OWN_ACCOUNT}", error.field) from None
    wiring = preset.wiring
    if wiring is None or endpoint.wire not in wiring.dialects:
        problem = f"{preset.name} cannot be pointed at the API of {endpoint.provider}."
        raise NotReady(f"{problem} {_OR_OWN_ACCOUNT}", "model.provider")
    if endpoint.headers and not wiring.sends_headers:
        problem = f"{preset.name} cannot send the extra headers of {endpoint.provider}."
        raise NotReady(f"{problem} {_OR_OWN_ACCOUNT}", "model.provider")
    return endpoint


def find_program(profile: Profile, preset: Preset, shell: Mapping[str, str]) -> str:
    """The path of what is started on this machine: the prefix's program, or else the agent's."""
    runtime = profile.runtime
    program = (runtime.prefix or runtime.command or preset.command)[0]
    if os.sep in program:
        program = str(absolute(program, profile.folder))
    if found := shutil.which(program, path=environment.search_path(profile, shell)):
        return found
    if runtime.prefix:
        problem = f"The program {program}, which runtime.prefix names, was not found."
        raise NotReady(problem, "runtime.prefix")
    remedy = f"Install it with `{preset.install}`." if preset.install else "Check runtime.command."
    raise NotReady(f"The program {program} was not found. {remedy}", "runtime.command")


def translate(path: Path, folders: Mapping[str, str], base: Path) -> str:
    """`path` as the agent's side names it. The deepest mapped folder that holds it decides."""
    mapped = {absolute(here, base): there for here, there in folders.items()}
    for folder in (path, *path.parents):
        if folder in mapped:
            return str(PurePosixPath(mapped[folder], path.relative_to(folder)))
    return str(path)


def plan_launch(
    profile: Profile,
    shell: Mapping[str, str],
    workspace: Path,
    model: str | None = None,
    provider: str | None = None,
    tools_port: int = 0,
) -> Launch:
    """Also brings the agent's home up to date."""
    if profile.runtime.wants_sandbox:
        availability.require(profile)
    runtime, preset = profile.runtime, preset_of(profile.runtime)
    program = find_program(profile, preset, shell)
    endpoint = wired_endpoint(profile, preset, model, provider)
    environment.prepare_home(profile, preset, wired=endpoint is not None)

    confined = is_confined(profile)
    folder = translate(workspace, {} if confined else runtime.folders, profile.folder)
    home = environment.agent_home(profile)
    places = {"home": home, "workspace": workspace, "folder": folder, "tools_port": tools_port}
    prefix = [environment.fill_text(word, places) for word in runtime.prefix]
    command = list(runtime.command or preset.command)
    (prefix or command)[0] = program

    if confined:
        variables = environment.confined_variables(profile, preset, shell, relayed=bool(endpoint))
    else:
        variables = environment.unconfined_variables(profile, shell)
    if endpoint and preset.wiring:
        model = preset.wiring.model_prefix + endpoint.model_id
    return Launch(
        profile=profile,
        preset=preset,
        prefix=tuple(prefix),
        command=tuple(command),
        env=environment.agent_environment(profile, preset, variables),
        confined=confined,
        workspace=workspace,
        folder=folder,
        model=model,
        endpoint=endpoint,
    )


def wired_environment(launch: Launch, endpoint: Endpoint) -> dict[str, str]:
    wiring, own = launch.preset.wiring, launch.profile.runtime.env
    path = wiring.messages_path if wiring and endpoint.wire == "messages" else ""
    values = {
        "url": endpoint.base_url + path,
        "key": endpoint.api_key or _NO_KEY,
        "model": endpoint.model_id,
        "headers": dict(endpoint.headers),
        "dialect": wiring.dialects[endpoint.wire] if wiring else endpoint.wire,
    }
    # A custom agent gets the variables that the API's own library reads, unless it has its own.
    vendor = "ANTHROPIC" if endpoint.wire == "messages" else "OPENAI"
    usual = {f"{vendor}_BASE_URL": "{url}", f"{vendor}_API_KEY": "{key}"}
    if not launch.confined or not own.keys().isdisjoint(usual):
        usual = {}
    filled = environment.fill_variables({**(wiring.env if wiring else usual), **own}, values)
    return {name: value for name, value in {**launch.env, **filled}.items() if value}


def own_services(launch: Launch) -> list[str]:
    """The hosts and URLs that the agent reaches with no entry in `sandbox.hosts`."""
    named = [f"{host}:443" for host in launch.preset.hosts]
    if not launch.endpoint:  # Else only the key relay goes to a model's server.
        urls = (launch.env.get(name, "") for name in environment.URL_VARIABLES)
        named += (url for url in urls if "://" in url)
    return named
