"""Decides who is told of what. It queues the message in the transaction that gave cause for it."""

import time
from dataclasses import replace

from hatstand.access.service import Access
from hatstand.notify import channels, store
from hatstand.notify.courier import FAILED, Courier
from hatstand.notify.store import Delivery
from hatstand.profiles.profile import Profile
from hatstand.profiles.store import ProfileStore
from hatstand.runs.hooks import RunHooks
from hatstand.runs.inbox import InboxItem
from hatstand.runs.store import Run
from hatstand.schedules import store as schedules
from hatstand.schedules.answers import ANSWER
from hatstand.sessions import messages
from hatstand.sessions import store as sessions
from hatstand.sessions.records import Session
from hatstand.storage.database import Connection

# Someone who has the page open often answers at once, and then needs no message.
GRACE_SECONDS = 2
LONG_RUN_SECONDS = 120
# The word in `notify_about` for each kind of inbox item. Any other kind counts as a failure.
TOPICS = {"approval": "approvals", "gate": "gates", "loop_cap": "gates", "your_turn": "gates"}


class Notifier(RunHooks):
    def __init__(self, profiles: ProfileStore, access: Access, courier: Courier) -> None:
        self._profiles, self._access, self.courier = profiles, access, courier

    def item_added(self, tx: Connection, item: InboxItem) -> None:
        profile = self._profiles.find(item.profile or "")
        if profile is None or item.kind == FAILED:
            return
        about = Delivery(
            profile=profile.name,
            session_id=item.session_id,
            title=f"{profile.name} needs you",
            path=_path(profile, item.session_id, item.task_id),
        )
        if item.kind == ANSWER:
            self._send_answer(tx, profile, item, about)
        elif TOPICS.get(item.kind, "failures") in profile.notify_about:
            detail = item.detail.get("error") or item.detail.get("text") or ""
            waiting = replace(about, item_id=item.id, due_at=time.time() + GRACE_SECONDS)
            self._send(tx, profile, waiting, f"{item.title}\n{detail}".strip(), item.task_id)

    def ended(self, tx: Connection, session: Session, run: Run) -> None:
        is_long = (run.ended_at or 0) - (run.started_at or 0) >= LONG_RUN_SECONDS
        if run.status != "completed" or session.schedule_id or not is_long:
            return
        if (profile := self._profiles.find(run.profile)) and "long_runs" in profile.notify_about:
            path = _path(profile, session.id, session.task_id)
            title = f"{profile.name} has finished a long run"
            done = Delivery(profile=profile.name, session_id=session.id, title=title, path=path)
            self._send(tx, profile, done, session.title, session.task_id)

    def _send_answer(
        self, tx: Connection, profile: Profile, item: InboxItem, about: Delivery
    ) -> None:
        job = schedules.get(tx, item.detail["schedule_id"])
        answer = messages.get(tx, item.detail["message_id"]).text
        for channel in channels.of(profile):
            if job.channels is None or channel.service in job.channels:
                self._queue(tx, replace(about, channel_id=channel.id, title=job.name, body=answer))
        if job.channels != []:
            body = f"{job.name}\n{answer}" if profile.notify_content else ""
            self._push(tx, replace(about, title=f"{profile.name} has an answer", body=body), None)

    def _send(
        self, tx: Connection, profile: Profile, about: Delivery, content: str, task_id: str | None
    ) -> None:
        about.body = content if profile.notify_content else ""
        if about.body and not self._is_all_its_own(tx, about, task_id):
            about.body = ""
        for channel in channels.of(profile):
            self._queue(tx, replace(about, channel_id=channel.id))
        self._push(tx, about, task_id)

    def _is_all_its_own(self, tx: Connection, about: Delivery, task_id: str | None) -> bool:
        """An untagged session, or a task of several profiles, holds more than this profile's."""
        return _owners(tx, about, task_id) == {about.profile}

    def _push(self, tx: Connection, about: Delivery, task_id: str | None) -> None:
        for subscription in store.subscriptions(tx):
            caller = self._access.by_id(subscription.sign_in_id)
            if caller and all(map(caller.sees, _owners(tx, about, task_id))):
                self._queue(tx, replace(about, subscription_id=subscription.id))

    def _queue(self, tx: Connection, delivery: Delivery) -> None:
        store.add(tx, replace(delivery, due_at=delivery.due_at or time.time()))
        tx.after_commit(self.courier.wake)


def _owners(db: Connection, about: Delivery, task_id: str | None) -> set[str | None]:
    found = [sessions.find(db, about.session_id or ""), *sessions.of_task(db, task_id or "")]
    return {about.profile, *(session.profile for session in found if session)}


def _path(profile: Profile, session_id: str | None, task_id: str | None) -> str:
    page = f"board/task/{task_id}" if task_id else f"s/{session_id}" if session_id else "inbox"
    return f"/p/{profile.name}/{page}"
