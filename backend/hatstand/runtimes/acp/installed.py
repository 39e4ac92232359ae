"""Which of the known agents a profile would find on this machine."""

import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass

from hatstand.profiles.profile import Profile
from hatstand.runtimes.acp.environment import search_path
from hatstand.runtimes.acp.presets import PRESETS


@dataclass(frozen=True, kw_only=True)
class KnownAgent:
    id: str
    aliases: list[str]
    name: str
    logo: str
    command: str
    install: str
    path: str | None  # None when it is not installed.


@dataclass(frozen=True)
class KnownAgents:
    agents: list[KnownAgent]


def known_agents(profile: Profile, shell: Mapping[str, str]) -> KnownAgents:
    return KnownAgents(
        [
            KnownAgent(
                id=preset.id,
                aliases=list(preset.aliases),
                name=preset.name,
                logo=preset.logo,
                command=shlex.join(preset.command),
                install=preset.install,
                path=shutil.which(preset.command[0], path=search_path(profile, shell)),
            )
            for preset in PRESETS
        ]
    )
