"""Keeps the jobs and fires them. Each firing is a new session under the job's own profile."""

import logging
import threading
import time
from dataclasses import replace
from datetime import datetime
from typing import Any

from hatstand.errors import Conflict, Forbidden, Invalid, NotFound, StorageFailed
from hatstand.events.bus import EventBus
from hatstand.profiles.lifecycle import ProfileHooks
from hatstand.profiles.profile import Profile
from hatstand.profiles.store import ProfileStore
from hatstand.runs.hooks import RunHooks
from hatstand.runs.inbox import Inbox
from hatstand.runs.service import Runs
from hatstand.runs.sessions import Sessions
from hatstand.runs.store import Run
from hatstand.runs.usage import BudgetExhausted, check_budget
from hatstand.schedules import store
from hatstand.schedules.answers import ANSWER, answer_of
from hatstand.schedules.store import Firing, Job
from hatstand.sessions import messages
from hatstand.sessions.records import Session
from hatstand.storage.database import Connection, Database

log = logging.getLogger(__name__)

LONGEST_SLEEP = 3  # A timer stands still while the machine sleeps, so the clock is read often.
LATE_SECONDS = 60
PREVIEW = 4000  # Characters of an answer that the inbox shows.
STILL_RUNNING = "The previous run of this schedule has not finished."


class Schedules(RunHooks, ProfileHooks):
    def __init__(
        self,
        db: Database,
        bus: EventBus,
        profiles: ProfileStore,
        sessions: Sessions,
        runs: Runs,
        inbox: Inbox,
    ) -> None:
        self._db, self._bus, self._profiles = db, bus, profiles
        self._sessions, self._runs, self._inbox = sessions, runs, inbox
        self._wake, self._closed = threading.Event(), False
        runs.add_hooks(self)

    def start(self) -> None:
        threading.Thread(target=self._keep_time, name="schedules", daemon=True).start()

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    def create(self, job: Job) -> Job:
        with self._db.write() as tx:
            return self._save(tx, self._started(job))

    def change(self, job_id: str, **changes: Any) -> Job:
        with self._db.write() as tx:
            before = store.get(tx, job_id)
            job = replace(before, **changes)
            plans = [(each.timing, each.paused, each.runs_left == 0) for each in (before, job)]
            return self._save(tx, job if plans[0] == plans[1] else self._started(job))

    def delete(self, job_id: str) -> None:
        """Its sessions stay."""
        with self._db.write() as tx:
            self._announce(tx, store.get(tx, job_id))
            self._withdraw_items(tx, job_id, answers_too=True)
            store.delete(tx, job_id)

    def run_now(self, job_id: str) -> Firing:
        """Fire once, paused or not. The planned times stay as they are."""
        with self._db.write() as tx:
            self._fire(tx, store.get(tx, job_id), "manual")
            return store.history(tx, job_id, 1).firings[0]

    def deleted(self, tx: Connection, name: str) -> None:
        for job in store.of_profile(tx, name):
            self._save(tx, replace(job, paused=True, next_run_at=None))

    def resumes(self, db: Connection, session: Session, run: Run) -> bool:
        return session.schedule_id is not None and store.exists(db, session.schedule_id)

    def ended(self, tx: Connection, session: Session, run: Run) -> None:
        if session.schedule_id and store.exists(tx, session.schedule_id):
            self._announce(tx, store.get(tx, session.schedule_id))
            is_latest = store.last_session(tx, session.schedule_id) == session.id
            if is_latest and run.status != "cancelled":
                self._withdraw_items(tx, session.schedule_id, but=run)
            if run.status == "completed" and _answers_the_schedule(tx, run):
                self._put_answer_in_inbox(tx, store.get(tx, session.schedule_id), run)

    def _put_answer_in_inbox(self, tx: Connection, job: Job, run: Run) -> None:
        if answer := answer_of(tx, run):
            self._withdraw_items(tx, job.id, answers_too=True)
            detail = {"text": answer.text[:PREVIEW], "schedule_id": job.id, "message_id": answer.id}
            self._inbox.add(
                ANSWER, job.name, profile=job.profile, session_id=run.session_id, detail=detail
            )

    def _withdraw_items(
        self, tx: Connection, job_id: str, but: Run | None = None, *, answers_too: bool = False
    ) -> None:
        """The inbox tells how a job stands now. Its history keeps the rest."""
        for item_id, run_id in store.open_items(tx, job_id):
            if not (but and but.id == run_id) and (
                answers_too or self._inbox.get(item_id).kind != ANSWER
            ):
                self._inbox.close(item_id=item_id)

    def _started(self, job: Job) -> Job:
        job = _planned(job, self._profiles.get(job.profile), anchor=None)
        if job.next_run_at is None and not job.paused:
            if job.runs_left == 0:
                raise Invalid("This schedule has no runs left. Raise its limit.", "runs_left")
            raise Invalid("That time has passed. Choose one in the future.", "run_at")
        return job

    def _save(self, tx: Connection, job: Job) -> Job:
        self._announce(tx, job)
        tx.after_commit(self._wake.set)
        return store.save(tx, job)

    def _announce(self, tx: Connection, job: Job) -> None:
        self._bus.on_commit(tx, "schedules", {"id": job.id}, profile=job.profile)

    def _keep_time(self) -> None:
        while not self._closed:
            self._wake.clear()
            pause: float = LONGEST_SLEEP
            try:
                self._follow_profiles()
                for job_id in store.due(self._db.read(), time.time()):
                    began = time.monotonic()
                    self._fire_due(job_id)
                    time.sleep(min(2 * (time.monotonic() - began), 0.05))  # Room for other writers.
                if soonest := store.soonest(self._db.read()):
                    pause = min(pause, max(soonest - time.time(), 0.01))
            except (StorageFailed, NotFound) as error:
                log.warning("Schedules will be tried again shortly: %s", error.message)
            except Exception:
                log.exception("Schedules could not be fired")
            self._wake.wait(pause)

    def _follow_profiles(self) -> None:
        """Profiles are files, so one may vanish or change its time zone at any moment."""
        for name, zone in store.zones_in_use(self._db.read()):
            profile = self._profiles.find(name)
            if profile is None:
                with self._db.write() as tx:
                    self.deleted(tx, name)
            elif profile.timezone.key != zone and not profile.error:
                with self._db.write() as tx:
                    for job in store.of_profile(tx, name):
                        if (job.next_run_at or 0) > time.time():
                            job = _planned(job, profile, job.next_run_at)
                            # A one-off time may have passed already in the new zone.
                            job.next_run_at = job.next_run_at or time.time()
                            self._save(tx, job)

    def _fire_due(self, job_id: str) -> None:
        """The firing and the move to the next time commit together, so nothing runs twice."""
        with self._db.write() as tx:
            job = store.get(tx, job_id)
            if self._closed or job.next_run_at is None or job.next_run_at > time.time():
                return
            cause = "catch_up" if time.time() - job.next_run_at > LATE_SECONDS else "schedule"
            if store.open_statuses(tx, job.id):
                store.record_miss(tx, job.id, cause, "skipped", STILL_RUNNING)
            else:
                try:
                    # Or a frequent job would leave a failed session each time until midnight.
                    check_budget(tx, self._profiles.get(job.profile))
                    with self._db.write():
                        self._fire(tx, job, cause)
                    job.runs_left = job.runs_left and job.runs_left - 1
                except (Conflict, Forbidden, Invalid) as error:
                    self._report_miss(tx, job, cause, error.message)
                except BudgetExhausted as error:
                    self._report_miss(tx, job, cause, str(error), "budget")
            self._save(tx, _planned(job, self._profiles.get(job.profile), job.next_run_at))

    def _report_miss(
        self, tx: Connection, job: Job, cause: str, error: str, kind: str = "failure"
    ) -> None:
        if store.record_miss(tx, job.id, cause, "failed", error):
            self._withdraw_items(tx, job.id)
            detail = {"error": error, "schedule_id": job.id}
            self._inbox.add(kind, job.name, profile=job.profile, detail=detail)

    def _fire(self, tx: Connection, job: Job, cause: str) -> None:
        if store.open_statuses(tx, job.id):
            raise Conflict(STILL_RUNNING)
        profile = self._profiles.get(job.profile)
        now = datetime.now(profile.timezone)
        session = self._sessions.create(
            profile,
            title=f"{job.name} · {now.day} {now:%b %H:%M}",
            model=job.model,
            provider=job.provider,
            workspace=job.workspace,
            schedule_id=job.id,
        )
        skills = f"\n\nFirst load these skills: {', '.join(job.skills)}." if job.skills else ""
        run = self._runs.send(session.id, job.prompt + skills)
        store.record_run(tx, job.id, cause, session.id, run.id)
        self._announce(tx, job)


def _answers_the_schedule(db: Connection, run: Run) -> bool:
    """Not a reply to a person who went on chatting in its session."""
    return messages.get(db, run.message_id).parent_id is None


def _planned(job: Job, profile: Profile, anchor: float | None) -> Job:
    """Counting from now, so however many times were missed, one run makes up for them."""
    times = job.timing.times(time.time(), profile.timezone, anchor)
    next_run_at = None if job.paused or job.runs_left == 0 else next(times, None)
    return replace(job, next_run_at=next_run_at, timezone=profile.timezone.key)
