"""A profile's files: settings, keys, persona, memories and workspaces."""

import io
import os
import re
from contextlib import suppress

from dotenv.parser import parse_stream

from hatstand.errors import Conflict, HatstandError, Invalid, TooLarge
from hatstand.hermes.destination import Destination
from hatstand.hermes.erased import digest
from hatstand.hermes.source import Source, text
from hatstand.profiles.endpoints.models import resolve_endpoint
from hatstand.profiles.endpoints.providers import origin
from hatstand.profiles.folders import workspaces
from hatstand.profiles.knowledge.memory import split_entries
from hatstand.profiles.settings.document import edit_env
from hatstand.profiles.settings.loading import CONFIG, ENV, build_profile, read_files
from hatstand.profiles.settings.variables import parse_env
from hatstand.storage.files import read_text, write_atomically

SIGN_INS = ("auth.json", ".anthropic_oauth.json", "mcp-tokens")
LOGIN_VARIABLE = re.compile(r"HERMES_\w*PASSWORD|OAUTH_\w*TOKEN")


class SettingsImport:
    """Each piece is written before it is remembered, and never over an edit made here."""

    def __init__(self, source: Source, destination: Destination, original: str, name: str) -> None:
        self._source, self._destination, self._report = source, destination, source.report
        self._from, self._to = source.profiles[original], destination.folder(name)
        self._name, self._may_update_keys = name, False

    def run(self) -> None:
        with suppress(HatstandError):  # The steps below report a file that cannot be read.
            self._may_update_keys = self._keys_keep_their_servers()
        for name, step in (
            (ENV, self._variables),
            (CONFIG, self._whole_file),
            ("SOUL.md", self._whole_file),
            ("memories/MEMORY.md", self._memories),
            ("memories/USER.md", self._memories),
        ):
            try:
                if content := self._source.read_text(self._from / name):
                    step(name, content)
            except (Conflict, Invalid, TooLarge) as error:
                self._source.skip(self._from / name, f"it cannot be added here: {error.message}")
        self._workspaces()
        self._report_what_needs_a_person()

    def _is_new(self, kind: str, key: str) -> bool:
        return self._destination.recall(kind, key, self._name) is None

    def _remember(self, kind: str, *keys: str) -> None:
        for key in keys:
            self._destination.remember(kind, key, self._name)

    def _write(self, name: str, content: str) -> None:
        if self._destination.db:
            write_atomically(self._to / name, content, 0o600)

    def _is_untouched(self, kind: str, key: str, here: str | None) -> bool:
        earlier = self._destination.recall(kind, key, self._name)
        return bool(earlier and here and earlier.detail == digest(here))

    def _is_update(self, kind: str, key: str, here: str | None, offered: str) -> bool:
        """Whether to take what has changed in Hermes since the last import. If not, it says why."""
        earlier = self._destination.recall(kind, key, self._name)
        if earlier is None or earlier.detail == digest(offered):
            return False
        item = f"{key} of {self._name}"
        if here == offered:
            self._destination.remember(kind, key, self._name, digest(offered))
        elif not self._is_untouched(kind, key, here):
            if here or earlier.detail:  # Old records do not say what was imported.
                self._report.skip(item, "it differs in Hermes, and the one here was kept")
        elif key != "SOUL.md" and not self._may_update_keys:
            self._report.skip(item, "it has changed in Hermes, which now uses other model servers")
        else:
            self._report.note(item, "updated, since it has changed in Hermes")
            return True
        return False

    def _keys_keep_their_servers(self) -> bool:
        """With edits on both sides, taking one file could send a key from the other astray."""
        files = read_files(self._to)
        here, there = (
            build_profile(self._to, each, {}) for each in (files, read_files(self._from))
        )
        servers = [{origin(each.base_url) for each in side.endpoints()} for side in (here, there)]
        return servers[0] == servers[1] or (
            self._is_untouched("file", CONFIG, files.config)
            and all(self._is_untouched("variable", *pair) for pair in parse_env(files.env).items())
        )

    def _whole_file(self, name: str, content: str) -> None:
        here, is_new = read_text(self._to / name), self._is_new("file", name)
        if is_new and here not in ("", content):
            self._source.skip(self._from / name, f"{self._name} has its own, which was kept")
        elif is_new or self._is_update("file", name, here, content):
            self._write(name, content)
        else:
            return
        self._destination.remember("file", name, self._name, digest(content))

    def _variables(self, name: str, content: str) -> None:
        existing, offered = read_text(self._to / name), parse_env(content)
        logins = set(filter(LOGIN_VARIABLE.search, offered))
        for variable in logins:
            item = f"{variable} in {self._source.label(self._from / name)}"
            self._report.skip(item, "sign-ins are not copied")
        unseen = {each for each in offered.keys() - logins if self._is_new("variable", each)}
        here = parse_env(existing)
        wanted = unseen - here.keys()
        updates = {
            each: offered[each]
            for each in offered.keys() - logins
            if self._is_update("variable", each, here.get(each), offered[each])
        }
        if updates:
            self._write(name, existing := edit_env(existing, updates))
        lines = [
            line.original.string
            for line in parse_stream(io.StringIO(content))
            if line.key in wanted
            or not (existing or line.key or LOGIN_VARIABLE.search(line.original.string))
        ]
        if wanted:
            self._write(name, (f"{existing.rstrip()}\n" if existing else "") + "".join(lines))
        self._report.count(self._name, "variables", len(wanted))
        for each in (*unseen, *updates):
            self._destination.remember("variable", each, self._name, digest(offered[each]))

    def _memories(self, name: str, content: str) -> None:
        existing = split_entries(read_text(self._to / name))
        keyed = {f"{name}/{digest(e)}": e for e in split_entries(content)}
        unseen = {key: entry for key, entry in keyed.items() if self._is_new("memory", key)}
        if wanted := [entry for entry in unseen.values() if entry not in existing]:
            self._write(
                name,
                "\n§\n".join([*existing, *wanted])
                if existing or len(wanted) < len(keyed)
                else content,
            )
        self._report.count(self._name, "memories", len(wanted))
        self._remember("memory", *unseen)

    def _workspaces(self) -> None:
        at_root = self._from == self._source.root
        folders = self._source.web_folders if at_root else [self._from / "webui_state"]
        profile = self._destination.profile(self._name)
        saved = workspaces.list_workspaces(profile)
        for folder in folders:
            listed = self._source.read_list(folder / "workspaces.json", "workspaces")
            for number, entry in enumerate(listed, 1):
                named = entry if isinstance(entry, dict) else {"path": entry}
                path, item = text(named.get("path")).strip(), folder / "workspaces.json"
                if not path:
                    self._source.skip(item, f"entry {number} has no path")
                elif self._is_new("workspace", path):
                    try:
                        if self._destination.db:
                            known = any(
                                each.path == path and not each.default for each in saved.workspaces
                            )
                            title = None if known else text(named.get("name"))
                            workspaces.add_workspace(profile, path, title, must_exist=False)
                    except (Invalid, Conflict) as error:
                        self._source.skip(item, error.message)
                        continue
                    self._report.count(self._name, "workspaces")
                    self._remember("workspace", path)
                    self._check_folder(path)
        lasts = (self._source.read_text(folder / "last_workspace.txt") for folder in folders)
        last = text(next(filter(None, lasts), "")).strip()
        if last and self._is_new("file", "last_workspace"):
            if self._destination.db and saved.last is None:
                workspaces.remember_workspace(profile, last)
            self._remember("file", "last_workspace")
            self._check_folder(last)

    def _check_folder(self, path: str) -> None:
        if not os.path.isdir(os.path.expanduser(path)):  # noqa: PTH111, PTH112 - these never raise.
            self._report.note(f"workspace {path}", f"kept for {self._name}, but it does not exist")

    def _report_what_needs_a_person(self) -> None:
        for name in SIGN_INS:
            if os.path.lexists(self._from / name):
                where = (
                    "MCP servers their tokens" if name == "mcp-tokens" else "provider an API key"
                )
                self._source.skip(
                    self._from / name,
                    f"sign-ins are not copied. To sign in again, give the {where} in the "
                    f"settings of {self._name}",
                )
        profile = build_profile(self._to, read_files(self._from), self._destination.shell)
        if profile.workspace.source != "profile" and not profile.workspace_problem:
            self._check_folder(profile.workspace.workspace)
        try:
            resolve_endpoint(profile)
        except HatstandError as problem:
            self._report.note(f"profile {self._name}", profile.mask(problem.message))
