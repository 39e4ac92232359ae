"""A profile's `notify` URLs. Apprise opens its own connections, so it runs in a sandbox."""

import asyncio
import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import orjson

from hatstand.errors import Conflict, HatstandError, Invalid, NotFound
from hatstand.gateway.service import Gateway
from hatstand.profiles.profile import Profile
from hatstand.profiles.settings import editing
from hatstand.profiles.settings.variables import REFERENCE, expand
from hatstand.profiles.store import ProfileStore
from hatstand.sandbox import homes, toolchains
from hatstand.sandbox.bubblewrap import Mount
from hatstand.sandbox.launcher import Launcher
from hatstand.sandbox.plans import Machine, McpPlan
from hatstand.sandbox.programs import Program
from hatstand.sandbox.view import View, ViewBuilder
from hatstand.workspace.boundary import Boundary, real

SENDER = Path(__file__).with_name("apprise_sender.py")
SEND_SECONDS, MOST_CHANNELS = 60, 20
USUAL_PORTS = (25, 80, 443, 465, 587)
NOT_A_CHANNEL = 2  # The sender's exit status.
# The services whose URL starts with a host. In others, a token stands there.
SELF_HOSTED = ("ntfy", "json", "form", "xml", "mailto", "gotify", "matrix", "apprise", "mmost")


@dataclass(frozen=True)
class Channel:
    url: str

    @property
    def id(self) -> str:
        return hashlib.sha256(self.url.encode()).hexdigest()[:16]

    @property
    def service(self) -> str:
        """Apprise's name for it, without the `s` that asks for TLS."""
        scheme = self.url.partition("://")[0].lower()
        return scheme[:-1] if scheme[:-1] in SELF_HOSTED else scheme

    @property
    def host(self) -> str | None:
        """Only where it is safe to show. `ntfy://topic` names no host."""
        with suppress(ValueError):
            parts = urlsplit(self.url)
            if self.service in SELF_HOSTED and (parts.port or "." in (parts.hostname or "")):
                return parts.hostname
        return None

    def named_hosts(self) -> list[str]:
        """What the URL names passes the gateway even on this machine or a private network."""
        with suppress(ValueError):
            parts = urlsplit(self.url)
            hosts = filter(None, [parts.hostname, *parse_qs(parts.query).get("smtp", [])])
            ports = [parts.port] if parts.port else USUAL_PORTS
            written = [f"[{host}]" if ":" in host else host for host in hosts]
            return [f"{host}:{port}" for host in written for port in ports]
        return []


def of(profile: Profile) -> list[Channel]:
    return [Channel(url) for url in dict.fromkeys(profile.notify)]


def get(profile: Profile, channel_id: str) -> Channel:
    if found := next((each for each in of(profile) if each.id == channel_id), None):
        return found
    raise NotFound(f"{profile.name} has no such channel. It may have been removed.")


def add(store: ProfileStore, name: str, channel: Channel) -> None:
    """The URL is a secret, so it goes to .env."""
    with store.editing:
        draft = editing.open_draft(store, name)
        if channel in of(draft.profile):
            raise Conflict("This profile has that channel already.")
        if len(draft.profile.notify) >= MOST_CHANNELS:
            raise Invalid(f"A profile has at most {MOST_CHANNELS} channels.", "url")
        variable = draft.free_variable("notify", channel.service)
        notify = [*draft.written.texts("notify"), f"${{{variable}}}"]
        editing.update(store, name, {"variables": {variable: channel.url}, "notify": notify})


def remove(store: ProfileStore, name: str, channel_id: str) -> None:
    with store.editing:
        draft = editing.open_draft(store, name)
        url, written = get(draft.profile, channel_id).url, draft.written.texts("notify")
        gone = [each for each in written if expand(each, draft.profile.variables).strip() == url]
        unused = {
            variable: None
            for variable in REFERENCE.findall(" ".join(gone))
            if draft.files.config.count(f"${{{variable}}}") == 1
        }
        kept = [each for each in written if each not in gone]
        editing.update(store, name, {"variables": unused, "notify": kept})


@dataclass(frozen=True)
class SenderPlan(McpPlan):
    """It sees Python and Apprise, and none of the profile's folders."""

    mounts: list[Mount]

    def boundary(self, machine: Machine, profile: Profile) -> Boundary:
        return machine.territory.boundary(profile, real(homes.channel_home(profile)))

    def view(self, machine: Machine, profile: Profile, boundary: Boundary) -> View:
        home = homes.channel_home(profile)
        builder = ViewBuilder(
            profile=profile, boundary=boundary, home=Mount(home, "read", real(home))
        )
        builder.network(machine.shell)
        builder.add(*self.mounts)
        return builder.build(home)


@dataclass(frozen=True)
class Sender:
    launcher: Launcher
    gateway: Gateway

    async def send(self, profile: Profile, channel: Channel, title: str, body: str | None) -> None:
        """With no `body`, only check the URL. Raises a `HatstandError` that says what failed."""
        command, variables, mounts = toolchains.own_script(SENDER, "apprise")
        plan = SenderPlan("Apprise", command, mounts)
        door = self.gateway.door(profile, "notification", named=channel.named_hosts())
        door.reaches_public = True  # A URL such as tgram://… implies its host.
        home = homes.channel_home(profile)
        start = partial(self.launcher.start_process, plan, door, profile, variables, home)
        program = await Program.start(plan, start)
        try:
            async with asyncio.timeout(SEND_SECONDS):
                program.stdin.write(
                    orjson.dumps({"url": channel.url, "title": title, "body": body})
                )
                program.stdin.close()
                said, crash = await asyncio.gather(program.stdout.read(), program.stderr.read())
                status = await program.wait()
        except TimeoutError:
            raise Conflict(f"It did not answer within {SEND_SECONDS} seconds.") from None
        finally:
            notes = program.process.notes()
            await program.stop()
        if status == NOT_A_CHANNEL:
            raise Invalid("Apprise cannot use this URL. Check its scheme and its parts.", "url")
        if status:
            lines = said.decode(errors="replace").splitlines()[-3:]
            cause = " ".join([*notes, *lines]) or crash.decode(errors="replace")[-300:]
            raise HatstandError(profile.mask(cause.strip() or "The service refused the message."))
