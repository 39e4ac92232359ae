"""Creating, changing and cloning profiles on disk."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hatstand.errors import Conflict, HatstandError, Invalid
from hatstand.profiles.endpoints.providers import KEY_VARIABLES
from hatstand.profiles.folders import workspaces
from hatstand.profiles.profile import Profile
from hatstand.profiles.secrets.hiding import is_literal_secret, map_text
from hatstand.profiles.secrets.rule import names_a_key
from hatstand.profiles.settings.changes import apply_changes
from hatstand.profiles.settings.draft import Draft
from hatstand.profiles.settings.loading import CONFIG, ENV, Files
from hatstand.profiles.settings.saving import save_files, saved_files
from hatstand.profiles.settings.variables import REFERENCE, parse_env
from hatstand.profiles.store import NAME, ProfileStore
from hatstand.storage.files import saving

WORKSPACE_SETTINGS = ("workspace", "default_workspace", "defaultWorkspace", "terminal.cwd")
# Sees a profile before and after the given change, and raises to stop it.
Review = Callable[[Profile, Profile, Mapping[str, Any]], None]


def open_draft(store: ProfileStore, name: str) -> Draft:
    """Raises if a file is broken, which is why such a file is never overwritten."""
    folder = store.get(name).folder
    draft = Draft(folder, saved_files(folder), store.shell)
    if (error := draft.profile.error) and error.field in (CONFIG, ENV):
        raise Conflict(f"{error.message} Mend {folder / error.field} by hand first.")
    return draft


def blank_draft(store: ProfileStore, name: str) -> Draft:
    return Draft(store.root / name, Files(), store.shell)


def update(
    store: ProfileStore, name: str, changes: Mapping[str, Any], review: Review | None = None
) -> Profile:
    while True:  # The review may look at every profile, so it runs outside the lock.
        draft = open_draft(store, name)
        files, before = draft.files, draft.profile
        apply_changes(draft, changes)
        if review:
            review(before, draft.profile, changes)
        with store.editing:
            if saved_files(draft.folder) == files:
                save_files(draft.folder, files, draft.files)
                break
    after = store.get(name)
    if after.workspace != before.workspace and before.workspace.source != "profile":
        with suppress(HatstandError):  # The former default stays within reach.
            if not _is_another_clients(store, after, before.workspace.workspace):
                workspaces.add_workspace(after, before.workspace.workspace)
    store.changed()
    return after


def _is_another_clients(store: ProfileStore, profile: Profile, path: str) -> bool:
    """A client's folder includes what lies in it. One of the person's own does not."""
    folder = Path(os.path.realpath(path))
    return any(
        Path(os.path.realpath(listed)) in (folder, *(folder.parents if other.client else ()))
        for other in store.list()
        if other.client != profile.client
        for listed in workspaces.workspace_paths(other)
    )


def new_draft(store: ProfileStore, name: str, changes: Mapping[str, Any]) -> Draft:
    _check_name(store, name)
    draft = blank_draft(store, name)
    apply_changes(draft, {"hue": _unused_hue(store), **changes})
    return draft


def cloned_draft(store: ProfileStore, source: str, name: str, *, keys: bool, folder: bool) -> Draft:
    _check_name(store, name)
    original = open_draft(store, source)
    draft = Draft(store.root / name, original.files, store.shell)
    draft.set({("hue",): _unused_hue(store)})
    while not folder and (source := draft.profile.workspace.source) in WORKSPACE_SETTINGS:
        if draft.profile.workspace.workspace.startswith(f"{draft.folder}/"):
            break  # A relative path leads to a folder of the clone's own.
        draft.set({tuple(source.split(".")): None})
    if keys:  # `default` sees the whole shell, so its clone must name what it used of it.
        used = {*KEY_VARIABLES, *(each.key_env for each in original.profile.endpoints())}
        used |= set(REFERENCE.findall(draft.files.config + draft.files.env))
        needed = [
            variable
            for variable in sorted(original.profile.variables.keys() - draft.profile.variables)
            if variable in used or variable.endswith("_BASE_URL")
        ]
        draft.put((), ("inherit_env",), [*draft.written.names("inherit_env"), *needed] or None)
    else:
        _remove_keys(draft, original.profile)
    return draft


def install(store: ProfileStore, draft: Draft, copies: Sequence[Path] = ()) -> None:
    """The folder appears whole or not at all. `copies` are files and folders to put in it."""
    with saving(draft.folder), tempfile.TemporaryDirectory(".new", ".", store.root) as scratch:
        folder = Path(scratch, draft.folder.name)
        folder.mkdir(mode=0o700)
        save_files(folder, Files(), draft.files)
        for path in copies:
            if path.is_dir():
                shutil.copytree(
                    path,
                    folder / path.name,
                    symlinks=path.name == "skills",  # A linked note would be written by both.
                    ignore=shutil.ignore_patterns(".trash"),
                )
            elif path.is_file():
                shutil.copy(path, folder)
        with store.editing:
            _check_name(store, folder.name)
            folder.rename(draft.folder)


def _check_name(store: ProfileStore, name: str) -> None:
    if not NAME.fullmatch(name):
        rule = "Use up to 64 lower-case letters, digits, - and _, starting with a letter or digit."
        raise Invalid(rule, "name")
    if (store.root / name).exists():
        raise Conflict(f"There is already a profile named {name}.", "name")


def _unused_hue(store: ProfileStore) -> int:
    hues = {profile.hue for profile in store.list()}
    return max(
        range(0, 360, 5), key=lambda hue: min(abs((hue - h + 180) % 360 - 180) for h in hues)
    )


def _remove_keys(draft: Draft, original: Profile) -> None:
    """A key written in config.yaml becomes a variable, which the clone then asks for."""
    for key, written in draft.written.data.items():

        def without_key(name: str, text: str, key: str = key) -> str:
            if is_literal_secret(name, text) or original.mask(text) != text:
                return f"${{{draft.free_variable(key, name or 'key')}}}"
            return text

        if (cleaned := map_text(written, without_key, key)) != written:
            draft.set({(key,): cleaned})
    named = {name for each in original.endpoints() for name in (each.key_env, each.key_variable)}

    def is_harmless(name: str) -> bool:
        value = original.variables.get(name, "")
        return not (name in named or names_a_key(name) or original.mask(value) != value)

    inherited = [*filter(is_harmless, draft.written.names("inherit_env"))]
    draft.put((), ("inherit_env",), inherited or None)
    # Only what the settings need: any other line of .env, even a comment, could be a key.
    kept = {
        name: value
        for name, value in parse_env(draft.files.env).items()
        if is_harmless(name)
        and (name.endswith("_BASE_URL") or name in REFERENCE.findall(draft.files.config))
    }
    draft.become(Files(config=original.mask(draft.files.config)))
    draft.set_variables(kept)
