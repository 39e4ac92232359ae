"""Where an agent would take a guest further than their role. Each answer is a reason, or None."""

from collections.abc import Mapping
from pathlib import Path

from hatstand.profiles.folders.workspaces import workspace_paths
from hatstand.profiles.profile import Profile
from hatstand.runtimes.acp import launch
from hatstand.runtimes.acp.presets import CUSTOM, preset_or_custom
from hatstand.sandbox import availability
from hatstand.workspace.boundary import real


def beyond_in_turn(profile: Profile, folder: Path | None) -> str | None:
    """`folder` is the workspace or its repository, or None for a task's own empty folder."""
    if folder and real(folder) not in map(real, workspace_paths(profile)):
        return f"its folder is not one of those that {profile.name} lists"
    if profile.runtime.type == "builtin":
        return None
    if runs_unconfined(profile):
        return f"the agent of {profile.name} runs outside the sandbox"
    is_known = preset_or_custom(profile.runtime) is not CUSTOM
    has_own_account = is_known and not launch.names_a_provider(profile)
    if has_own_account or _holds_keys(profile, {**profile.sandbox.env, **profile.runtime.env}):
        return f"the agent of {profile.name} can read its own keys"
    return None


def runs_unconfined(profile: Profile) -> bool:
    return profile.runtime.type != "builtin" and not launch.is_confined(profile)


def commands_are_confined(profile: Profile) -> bool:
    """A command can print its variables in a form that no mask would catch."""
    return not availability.problem() and not _holds_keys(profile, profile.sandbox.env)


def _holds_keys(profile: Profile, variables: Mapping[str, str]) -> bool:
    return any(profile.mask(value) != value for value in variables.values())
