"""Gives each turn its checkpoint.

A file tool names its file, which is read before and after it. Any other tool that may write takes
the whole folder: what changes while it has that is the turn's. So the folder is looked at before
and after such a tool, beside the model's requests where possible. An external agent does not wait
to write, so it has the folder for its whole turn.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from hatstand.checkpoints import ignored, store, versions
from hatstand.checkpoints.authorship import Authorship
from hatstand.checkpoints.folders import Folders
from hatstand.checkpoints.mirror import FAILURES, Mirror
from hatstand.checkpoints.store import Checkpoint
from hatstand.checkpoints.versions import Edit, Version
from hatstand.errors import Conflict, HatstandError, StorageFailed
from hatstand.events.bus import Event, EventBus
from hatstand.profiles.folders.workspaces import expand_workspace
from hatstand.profiles.profile import Profile
from hatstand.runs.hooks import RunHooks
from hatstand.runs.store import Ending
from hatstand.runtimes.loop import AgentLoop
from hatstand.runtimes.protocol import Turn
from hatstand.sandbox.launcher import Launcher
from hatstand.storage.database import Connection, Database
from hatstand.storage.files import remove, write_atomically
from hatstand.workspace.boundary import Boundary, real
from hatstand.workspace.browsing import printable
from hatstand.workspace.territory import Territory

# A look that nothing waits for starts this late. Commands that follow closer than that share one.
PAUSE_SECONDS = 0.05
HEAD_START_SECONDS = 0.2  # A new session's first message, which often comes at once, goes first.
COUNT_SECONDS = 0.1  # How often a long command is asked whether it has written anything.
NAMED_FILES = 30
CUT_SHORT = "Hatstand stopped during this turn, so its last changes may be missing."


@dataclass(frozen=True)
class FileBefore:
    boundary: Boundary
    path: str
    version: Version | None
    content: bytes


@dataclass(eq=False)
class Watch:
    turn: Turn
    folders: Folders
    began: float = field(default_factory=time.time)
    tools: int = 0  # Those that are running and have the folder.
    writing: dict[str, FileBefore] = field(default_factory=dict)  # By path.
    written: list[FileBefore] = field(default_factory=list)  # Yet to be read again.
    reading_again: threading.Lock = field(default_factory=threading.Lock)
    has_written: bool = False
    had_folder: bool = False
    has_looked: bool = False
    ignored: set[str] | None = None  # What was so when it first had the folder.
    has_ended: bool = False
    in_order: asyncio.Lock = field(default_factory=asyncio.Lock)
    timer: asyncio.TimerHandle | None = None  # For the next look.
    counting: asyncio.Task[None] | None = None

    @cached_property
    def mirror(self) -> Mirror:
        return self.folders.mirror(self.turn.profile.name, real(self.turn.workspace))

    @cached_property
    def authorship(self) -> Authorship:
        return Authorship(self.mirror.root)

    @property
    def has_folder(self) -> bool:
        return self.had_folder and self.turn.run_id in self.mirror.writers

    @property
    def checkpoint(self) -> Checkpoint:
        turn = self.turn
        return Checkpoint(
            id=turn.run_id,
            run_id=turn.run_id,
            session_id=turn.session_id,
            profile=turn.profile.name,
            folder=str(self.mirror.root),
        )


class Recording(RunHooks):
    def __init__(
        self,
        db: Database,
        bus: EventBus,
        loop: AgentLoop,
        territory: Territory,
        launcher: Launcher,
        folders: Folders,
    ) -> None:
        self._db, self._bus, self._loop = db, bus, loop
        self._territory, self._launcher, self._folders = territory, launcher, folders
        self._watches: dict[str, Watch] = {}  # By session id.
        self._head_starts: set[tuple[str, str]] = set()  # Those that are due: profile and folder.
        bus.subscribe("run", self._on_run)
        bus.subscribe("session", self._on_session)

    def recover(self) -> None:
        for checkpoint in store.in_state(self._db.read(), "open"):
            with self._db.write() as tx:
                if checkpoint.run_id:
                    store.add_problem(tx, checkpoint.id, CUT_SHORT)
                store.close(tx, checkpoint.id)

    async def before_turn(self, turn: Turn) -> None:
        self._watches[turn.session_id] = Watch(turn, self._folders)
        if turn.profile.runtime.type != "builtin":
            await self.before_change(turn, None)

    def notes(self, db: Connection, turn: Turn) -> dict[str, str]:
        undos = store.untold(db, turn.session_id, turn.profile.name)
        if not undos:
            return {}
        paths = sorted({printable(e.path) for each in undos for e in store.edits(db, each.id)})
        with self._db.write() as tx:
            for each in undos:
                store.mark_told(tx, each.id)
        when = datetime.fromtimestamp(max(each.created_at for each in undos), UTC)
        more = f" and {len(paths) - NAMED_FILES} more" if len(paths) > NAMED_FILES else ""
        text = (
            f"At {when:%H:%M:%S} UTC the user undid, or put back, earlier changes to "
            f"{', '.join(paths[:NAMED_FILES])}{more}. Read a file again before you rely on it."
        )
        return {"undo": text} if paths else {}

    def on_tool(self, turn: Turn, call_id: str, *, has_ended: bool) -> None:
        watch = self._watches.get(turn.root_id)
        if watch and watch.turn.profile.runtime.type != "builtin":
            watch.authorship.note_call(call_id, has_ended=has_ended)
        elif watch and not watch.timer and _runs_commands(turn.profile) and not turn.plan_mode:
            self._look_soon(watch, PAUSE_SECONDS)  # So that a command, if one comes, need not wait.

    async def before_change(self, turn: Turn, file: str | None) -> None:
        watch = self._watches.get(turn.root_id)
        if watch is None:
            return
        async with watch.in_order:
            if file and file not in watch.writing and not watch.tools:
                watch.has_written = True
                watch.writing[file] = await asyncio.to_thread(self._read_before, watch, file)
                return
            if not watch.has_folder:
                await asyncio.to_thread(self._take_folder, watch)
            watch.tools += 1
        watch.counting = watch.counting or asyncio.create_task(self._count_writes(watch))

    def after_change(self, turn: Turn, file: str | None) -> None:
        watch = self._watches.get(turn.root_id)
        if watch and file in watch.writing:
            watch.written.append(watch.writing.pop(file))
            self._loop.spawn(asyncio.to_thread(self._read_again, watch))
        elif watch:
            watch.tools -= 1
            watch.authorship.named.update([file] if file else [])
            watch.authorship.stop_counting()
            self._look_soon(watch, PAUSE_SECONDS)

    async def after_turn(self, turn: Turn, status: Ending) -> None:
        if watch := self._watches.pop(turn.session_id, None):
            watch.has_ended = True
            for pending in (watch.timer, watch.counting):
                if pending:
                    pending.cancel()
            watch.written += watch.writing.values()  # Those of tools that were stopped.
            if watch.has_written or watch.had_folder:
                await asyncio.shield(asyncio.to_thread(self._finish, watch))
            if watch.has_looked:
                self._loop.loop.run_in_executor(None, self._folders.stop_watching)

    @contextmanager
    def apart(self, profile: str, boundary: Boundary) -> Iterator[Callable[[str], None]]:
        """Write in a folder for the person. The paths that are reported count for no turn."""
        mirror, written = self._folders.mirror(profile, boundary.root), set[str]()
        with mirror.lock:
            if mirror.writers:
                self._look(mirror, lambda: mirror.look(boundary))
            try:
                yield written.add
            finally:
                if mirror.writers:
                    self._look(
                        mirror, lambda: [e for e in mirror.look(boundary) if e.path not in written]
                    )

    def on_terminal_command(self, session_id: str) -> None:
        """Its changes cannot be told from the agent's, so an undo will ask. From any thread."""
        watch = self._watches.get(session_id)
        if watch and watch.has_folder:
            watch.authorship.has_typed = True

    def prepare(self, profile: Profile, workspace: Path, *, is_fresh: bool = False) -> None:
        """Take the first look at a folder, so that no command waits for it. See `Mirror.look`."""
        with suppress(*FAILURES):  # The turn that needs it will say what is wrong.
            mirror = self._folders.mirror(profile.name, real(workspace))
            if _runs_commands(profile) and (is_fresh or not mirror.exists):
                with mirror.lock:
                    if not mirror.writers and mirror.root.is_dir():
                        mirror.look(self._territory.boundary(profile, workspace), is_fresh=is_fresh)
                self._folders.stop_watching()

    def _on_session(self, event: Event) -> None:
        if b'"state":"created"' not in event.frame:  # Most are of turns, and not worth decoding.
            return
        session = event.data
        place = session["profile"], session["workspace"]
        if session["state"] == "created" and all(place) and place not in self._head_starts:
            self._head_starts.add(place)
            self._loop.loop.call_soon_threadsafe(
                self._loop.loop.call_later, HEAD_START_SECONDS, self._head_start, *place
            )

    def _head_start(self, name: str, folder: str) -> None:
        def prepare() -> None:
            profiles = self._territory.profiles
            if (profile := profiles.find(name)) and profile.enabled:
                workspace = expand_workspace(profile, folder)
                if not workspace.is_relative_to(profiles.home / "worktrees"):  # May be half made.
                    self.prepare(profile, workspace)

        self._head_starts.discard((name, folder))
        self._loop.loop.run_in_executor(None, prepare)

    def _on_run(self, event: Event) -> None:
        """A person who is asked may well change files before they answer."""
        run = event.data
        watch = self._watches.get(run["session_id"])
        if watch and watch.has_folder and run["status"] == "waiting_for_approval":
            self._loop.loop.call_soon_threadsafe(self._look_soon, watch, 0)

    def _look_soon(self, watch: Watch, seconds: float) -> None:
        async def look() -> None:
            async with watch.in_order:
                if not watch.tools and not watch.has_ended:
                    await asyncio.to_thread(self._leave_folder, watch)

        def start() -> None:
            if not watch.tools and not watch.has_ended:
                self._loop.spawn(look())

        if watch.timer:
            watch.timer.cancel()
        watch.timer = self._loop.loop.call_later(seconds, start)

    async def _count_writes(self, watch: Watch) -> None:
        def count() -> None:
            sandboxes = self._launcher.sandboxes(watch.turn.session_id)
            watch.authorship.count_writes(each.pid or 0 for each in sandboxes)
            with watch.mirror.lock:
                # Noted now, a save of the person's is not hidden by the agent's next to that file.
                touched = watch.mirror.watcher.news()
                for authorship in watch.mirror.writers.values():
                    authorship.note_times(touched)

        while True:
            await asyncio.sleep(COUNT_SECONDS)
            if watch.tools and watch.has_folder:
                await asyncio.to_thread(count)

    def _read_before(self, watch: Watch, path: str) -> FileBefore:
        self._read_again(watch)
        if watch.has_folder:
            self._leave_folder(watch)
        boundary = self._boundary(watch)
        return FileBefore(boundary, path, *versions.read(boundary, path))

    def _read_again(self, watch: Watch) -> None:
        checkpoint = watch.checkpoint
        with watch.reading_again:
            while watch.written:
                before = watch.written.pop(0)
                version, content = versions.read(before.boundary, before.path)
                if version == before.version:
                    continue
                with self._noting_failure({checkpoint.id}):
                    folder = self._open(checkpoint)
                    for each, held in ((before.version, before.content), (version, content)):
                        if each:
                            write_atomically(folder / each.blob, held, durable=False)
                    watch.authorship.named.add(before.path)
                    self._add(checkpoint.id, [Edit(before.path, before.version, version)])

    def _take_folder(self, watch: Watch) -> None:
        mirror, checkpoint = watch.mirror, watch.checkpoint
        self._read_again(watch)
        with mirror.lock:
            problem = self._look_for(watch)
            # Before the check, so that this or `after_turn` sees the other.
            watch.had_folder = True
            if watch.has_ended:
                return
            with self._noting_failure({checkpoint.id}):
                self._open(checkpoint)
                if problem:
                    raise Conflict(problem)
                watch.ignored = mirror.ignored if watch.ignored is None else watch.ignored
                mirror.writers[checkpoint.id] = watch.authorship

    def _leave_folder(self, watch: Watch) -> None:
        with watch.mirror.lock:
            try:
                if watch.has_folder or not (watch.has_looked or watch.has_ended):
                    self._look_for(watch)
            finally:
                watch.mirror.writers.pop(watch.turn.run_id, None)

    def _finish(self, watch: Watch) -> None:
        run_id, authorship = watch.turn.run_id, watch.authorship
        self._read_again(watch)
        if watch.had_folder:
            self._leave_folder(watch)
        with self._noting_failure({run_id}):
            authorship.save(self._folders.of(watch.checkpoint))
            if watch.ignored:
                said = ignored.warnings(
                    self._boundary(watch), watch.ignored, watch.began, authorship.named
                )
                self._db.write_each(said, lambda tx, each: store.add_problem(tx, run_id, each))
        with self._db.write() as tx:
            if kept := store.close(tx, watch.turn.run_id):
                self._bus.on_commit(
                    tx, "checkpoint", kept, profile=kept.profile, only_for=kept.session_id
                )
        if kept is None:
            remove(self._folders.of(watch.checkpoint))

    def _boundary(self, watch: Watch) -> Boundary:
        return self._territory.boundary(watch.turn.profile, watch.mirror.root)

    def _look_for(self, watch: Watch) -> str | None:
        mirror, is_first, watch.has_looked = watch.mirror, not watch.has_looked, True
        return self._look(mirror, lambda: mirror.look(self._boundary(watch), begins_turn=is_first))

    def _look(self, mirror: Mirror, look: Callable[[], list[Edit]]) -> str | None:
        """Add what changed to the writers' checkpoints. Returns why that failed, if it did."""
        with self._noting_failure({*mirror.writers}) as problems:
            edits = look()
            for checkpoint_id, authorship in mirror.writers.items() if edits else ():
                mirror.export(edits, mirror.place / checkpoint_id)
                authorship.note_found({edit.path for edit in edits})
                self._add(checkpoint_id, edits)
        if problems:
            mirror.writers.clear()  # What the next look finds may be from before or after this.
        return next(iter(problems), None)

    def _open(self, checkpoint: Checkpoint) -> Path:
        with self._db.write() as tx:
            store.begin(tx, checkpoint)
        return self._folders.create(checkpoint)

    def _add(self, checkpoint_id: str, edits: list[Edit]) -> None:
        self._db.write_each(edits, lambda tx, edit: store.continue_edit(tx, checkpoint_id, edit))

    @contextmanager
    def _noting_failure(self, checkpoint_ids: set[str]) -> Iterator[list[str]]:
        """A turn goes on without its checkpoint, which then says why. So does the list."""
        problems: list[str] = []
        try:
            yield problems
        except FAILURES as error:
            problems.append(printable(_words(error)))
            with suppress(StorageFailed):
                self._db.write_each(
                    checkpoint_ids, lambda tx, each: store.add_problem(tx, each, problems[0])
                )


def _runs_commands(profile: Profile) -> bool:
    return profile.runtime.type != "builtin" or "terminal" in profile.toolsets


def _words(error: Exception) -> str:
    if isinstance(error, HatstandError):
        return error.message
    reason = error.strerror if isinstance(error, OSError) else "it took too long"
    return f"The folder could not be copied: {reason}."
