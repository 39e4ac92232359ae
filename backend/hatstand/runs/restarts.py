"""What becomes of the runs that are live when the server stops: they end, or go on afterwards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hatstand.profiles.store import ProfileStore
from hatstand.runs import continuing, store
from hatstand.runs.hooks import RunHooks
from hatstand.runs.live import INTERRUPTED, Outcome
from hatstand.runs.recorder import Recorder
from hatstand.runs.store import Run
from hatstand.runs.subagents import Start
from hatstand.sessions import messages
from hatstand.sessions import store as sessions
from hatstand.sessions.records import Message
from hatstand.storage.database import Connection


def is_builtin(profiles: ProfileStore, run: Run) -> bool:
    profile = profiles.find(run.profile)
    return profile is not None and profile.runtime.type == "builtin"


@dataclass(frozen=True)
class Restarts:
    recorder: Recorder
    profiles: ProfileStore
    hooks: Sequence[RunHooks]
    start: Start
    finish: Callable[[Run, Outcome, Sequence[Message]], None]

    def recover(self) -> None:
        """End the runs that were live when the server last stopped, unless they can go on."""
        self.recorder.approvals.withdraw_all()
        for run in store.live(db := self.recorder.db.read()):
            self.finish(run, INTERRUPTED, messages.unfinished(db, run.id))

    def resume(self) -> None:
        """The same runs go on, so the hooks hear neither of an end nor of a start."""
        for run in store.live(self.recorder.db.read()):
            with self.recorder.db.write() as tx:
                unfinished = messages.unfinished(tx, run.id)
                if not self.can_resume(tx, run, unfinished):
                    self.finish(run, INTERRUPTED, unfinished)
                    continue
                closed = map(INTERRUPTED.close, unfinished)
                self.recorder.save_messages(tx, sessions.get(tx, run.session_id), closed)
                left = run.resumes_left - 1
                self.start(tx, store.update(tx, run.id, continues=True, resumes_left=left))

    def is_unattended(self, db: Connection, run: Run) -> bool:
        session = sessions.find(db, run.session_id)
        return session is not None and any(hook.resumes(db, session, run) for hook in self.hooks)

    def can_resume(self, db: Connection, run: Run, unfinished: Sequence[Message]) -> bool:
        """An external agent's calls are not stored before they run, so nothing is sure there."""
        return (
            store.get(db, run.id).resumes_left > 0
            and self.is_unattended(db, run)
            and is_builtin(self.profiles, run)
            and not continuing.has_unknown_outcome(unfinished)
        )
