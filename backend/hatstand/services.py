"""Builds the layers and connects them. The only place that knows them all."""

import threading
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from hatstand.access.service import Access
from hatstand.archives.relocation import claim_worktrees
from hatstand.board.profile_data import BoardData
from hatstand.board.pull_requests.service import ForgeWork
from hatstand.board.service import Board
from hatstand.board.tasks import store as tasks
from hatstand.board.tasks.lifecycle.live_task import TaskServices
from hatstand.checkpoints.service import Checkpoints
from hatstand.events.bus import EventBus
from hatstand.gateway.log import TrafficLog
from hatstand.gateway.service import Gateway
from hatstand.hermes.background import BackgroundImport
from hatstand.hermes.erased import ErasedImports
from hatstand.notify.channels import Sender
from hatstand.notify.courier import Courier
from hatstand.notify.push import Push
from hatstand.notify.service import Notifier
from hatstand.profiles.endpoints.catalog import ModelCatalog
from hatstand.profiles.lifecycle import Lifecycle
from hatstand.profiles.store import ProfileStore
from hatstand.runs.approvals import Approvals
from hatstand.runs.budgets import Budgets
from hatstand.runs.endings import Endings
from hatstand.runs.host_questions import HostQuestions
from hatstand.runs.inbox import Inbox
from hatstand.runs.profile_data import RunData
from hatstand.runs.recorder import Recorder
from hatstand.runs.service import Runs
from hatstand.runs.sessions import Sessions
from hatstand.runtimes.acp.runtime import AcpRuntime
from hatstand.runtimes.builtin.runtime import BuiltinRuntime
from hatstand.runtimes.loop import AgentLoop
from hatstand.runtimes.registry import Runtimes
from hatstand.runtimes.tools.registry import Tools
from hatstand.sandbox.launcher import Launcher
from hatstand.sandbox.previews import Previews
from hatstand.schedules.service import Schedules
from hatstand.sessions import store as session_store
from hatstand.sessions.backlog import Indexer
from hatstand.storage import scratch
from hatstand.storage.database import Database
from hatstand.storage.log_copier import keep_copying
from hatstand.workspace.territory import Territory


class Services:
    """Building this starts no run, job or process; `start` does."""

    def __init__(self, home: Path, shell: Mapping[str, str]) -> None:
        self.home, self._closed = home, threading.Event()
        self.db = db = Database(home)
        self.indexer = Indexer(db)
        self.bus = bus = EventBus()
        self.loop = loop = AgentLoop()
        self.profiles = profiles = ProfileStore(home, shell, bus)
        self.access = Access(db, profiles)
        self.territory = territory = Territory(profiles, self._folders_in_use)
        self.gateway = gateway = Gateway(profiles, TrafficLog(db, bus))
        self.launcher = launcher = Launcher(territory, gateway, bus)
        self.previews = Previews()
        catalog = ModelCatalog(bus, gateway.blocking_client)
        self.tools = tools = Tools(self, db, territory, bus)
        self.runtimes = runtimes = Runtimes(
            profiles,
            territory,
            launcher,
            catalog,
            BuiltinRuntime(tools, catalog, gateway),
            AcpRuntime(profiles.shell, catalog, tools, loop, bus),
        )
        self.inbox = inbox = Inbox(db, bus)
        recorder = Recorder(home, db, bus, inbox, Approvals(inbox), Endings(db), Budgets(db))
        self.runs = runs = Runs(recorder, loop, profiles, runtimes)
        gateway.person = HostQuestions(db, profiles, runs, loop)
        self.sessions = sessions = Sessions(recorder, runtimes, runs)
        self.board = Board(TaskServices(db, bus, loop, runtimes, sessions, runs, inbox))
        self.forge = ForgeWork(self.board, gateway)
        self.schedules = Schedules(db, bus, profiles, sessions, runs, inbox)
        sender, push = Sender(launcher, gateway), Push(home, gateway)
        self.courier = Courier(profiles, self.access, inbox, loop, sender, push)
        runs.add_hooks(notifier := Notifier(profiles, self.access, self.courier))
        inbox.on_added = notifier.item_added
        # Its hooks come last, so that only the agent's own work lies between them.
        self.checkpoints = Checkpoints(db, bus, loop, territory, launcher, runs)
        self.board.folders.on_worktree = partial(self.checkpoints.prepare, is_fresh=True)
        run_data = RunData(loop, runtimes, runs)
        board_data = BoardData(self.board, run_data)
        # The board comes before runs, since it finds a profile's tasks by their sessions.
        self.lifecycle = Lifecycle(
            db,
            profiles,
            [ErasedImports(), self.checkpoints.folders, board_data, run_data, self.schedules],
        )
        self.hermes_import = BackgroundImport(db, profiles, inbox)

    def start(self) -> None:
        self.access.start()
        self.checkpoints.start()
        self.runs.restarts.recover()
        self.board.start()
        self.runs.resume()
        self.forge.start()
        self.schedules.start()
        self.indexer.start()
        copying = (self.db, self._closed)
        threading.Thread(target=keep_copying, args=copying, name="log-copier", daemon=True).start()
        self.loop.spawn(self.sessions.sweep())
        self.loop.spawn(self.courier.run())

    def warm_up(self) -> None:
        """Load the agents' libraries and watch the profiles, once the server answers."""
        self.profiles.start()
        self.loop.spawn(self.runtimes.prepare())

    def recover(self) -> None:
        """Take up what a crash or a restore left. It can be slow, so it comes after `start`."""
        claim_worktrees(self.db.read())
        scratch.sweep(self.home)
        self.lifecycle.resume()
        self.hermes_import.report_unfinished()

    def close(self) -> None:
        self._closed.set()
        self.indexer.close()
        self.schedules.close()
        self.forge.close()
        self.board.close()
        self.loop.call(self.runs.close())
        self.loop.call(self.runtimes.close())
        self.gateway.close()
        self.profiles.close()
        self.bus.close()

    def _folders_in_use(self) -> Iterator[tuple[str, str]]:
        # Each task has a folder of its own, and the data folder around those is closed anyway.
        own = [self.home / name for name in tasks.TASK_FOLDERS]
        yield from session_store.workspaces(self.db.read(), passed_over=own)
        yield from tasks.repositories(self.db.read())
