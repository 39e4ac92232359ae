"""Checkpoints on disk, and how they go: with age, with their session, and with their profile.

checkpoints/PROFILE ID/HASH OF THE WORKSPACE/mirror/         a copy that can be made again
checkpoints/PROFILE ID/HASH OF THE WORKSPACE/CHECKPOINT ID/  file contents, named by their hash
"""

import asyncio
import hashlib
import os
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from hatstand.checkpoints import limits, store
from hatstand.checkpoints.mirror import MIRROR, Mirror, is_worn, size_of
from hatstand.checkpoints.store import Checkpoint
from hatstand.errors import StorageFailed
from hatstand.profiles.lifecycle import Claim, ProfileHooks
from hatstand.runs.sessions import MOST_RESTORABLE, UNDO_SECONDS
from hatstand.sessions import store as sessions
from hatstand.storage.database import Database
from hatstand.storage.files import remove
from hatstand.storage.profile_rows import id_of

SWEEP_SECONDS = 60
WATCHED_SECONDS, MOST_WATCHED = 600, 16  # Of folders in which no agent is at work.
TOO_OLD = f"Checkpoints are kept for {limits.KEPT_DAYS} days, and this one is older."
NO_ROOM = f"It made room for newer ones. A profile keeps {limits.PROFILE_BYTES >> 30} GiB of them."
MISSING = "Its files are no longer in the data folder. Backups leave checkpoints out."


class Folders(ProfileHooks):
    def __init__(self, home: Path, db: Database) -> None:
        self._top, self._db = home / "checkpoints", db
        self._mirrors: dict[Path, Mirror] = {}
        self._sizes: dict[str, int] = {}  # Of closed checkpoints, which no longer change.

    def mirror(self, profile: str, root: Path) -> Mirror:
        place = self._place(profile, root)
        return self._mirrors.get(place) or self._mirrors.setdefault(place, Mirror(place, root))

    def of(self, checkpoint: Checkpoint) -> Path:
        return self._place(checkpoint.profile, Path(checkpoint.folder)) / checkpoint.id

    def create(self, checkpoint: Checkpoint) -> Path:
        """Once it has its row, or the sweep would take the folder for a leftover."""
        self._top.mkdir(mode=0o700, exist_ok=True)
        (folder := self.of(checkpoint)).mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def erase(self, claim: Claim) -> None:
        own = self._top / claim.entry.id
        for place in [each for each in list(self._mirrors) if each.parent == own]:
            with (mirror := self._mirrors.pop(place)).lock:  # A look may still be running.
                mirror.refused_until = float("inf")
                mirror.watcher.close()
                mirror.remove()
        remove(own)

    async def sweep_for_ever(self) -> None:
        while True:
            with suppress(StorageFailed, OSError):
                await asyncio.to_thread(self.sweep)
            await asyncio.sleep(SWEEP_SECONDS)

    def sweep(self) -> None:
        self.stop_watching()
        found = list(self._top.glob("*/*/*"))
        with self._db.snapshot() as db:
            in_use = {each.id for each in store.in_state(db, "open")}
            deleted = {*sessions.deleted_before(db, time.time() - UNDO_SECONDS, MOST_RESTORABLE)}
            kept = [each for each in store.in_state(db, "kept") if each.session_id not in deleted]
        self._expire(kept)
        wanted = {MIRROR, *in_use, *(each.id for each in kept)}
        for folder in found:
            if folder.name == MIRROR and is_worn(folder):
                self._remove_mirror(folder.parent)
            # Its session is gone, and the mirror may still hold what that session wrote.
            elif (
                folder.name not in wanted and folder.exists() and self._remove_mirror(folder.parent)
            ):
                remove(folder)

    def stop_watching(self) -> None:
        """The folders that were used longest ago make room for others."""
        watched = [each for each in [*self._mirrors.values()] if each.watcher.folders]
        for place, mirror in enumerate(sorted(watched, key=lambda each: -each.used_at)):
            if place >= MOST_WATCHED or mirror.used_at < time.monotonic() - WATCHED_SECONDS:
                with mirror.lock:
                    if not mirror.writers:
                        mirror.watcher.close()

    def _expire(self, oldest_first: list[Checkpoint]) -> None:
        sizes, totals = dict[str, int](), Counter[str]()
        for checkpoint in reversed(oldest_first):
            folder = self.of(checkpoint)
            sizes[checkpoint.id] = self._sizes.get(checkpoint.id) or size_of(folder)
            totals[checkpoint.profile] += sizes[checkpoint.id]
            if why := _why_expired(checkpoint, folder, totals[checkpoint.profile]):
                with self._db.write() as tx:
                    store.expire(tx, checkpoint.id, why)
                remove(folder)
        self._sizes = sizes

    def _remove_mirror(self, place: Path) -> bool:
        """False while a turn needs it."""
        mirror = self._mirrors.get(place)
        if mirror is None:
            remove(place / MIRROR)
            return True
        with mirror.lock:
            if not mirror.writers:
                mirror.remove()
            return not mirror.writers

    def _place(self, profile: str, root: Path) -> Path:
        name = hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
        return self._top / id_of(self._db.read(), profile) / name


def _why_expired(checkpoint: Checkpoint, folder: Path, with_newer_ones: int) -> str | None:
    if checkpoint.created_at < time.time() - limits.KEPT_DAYS * limits.DAY:
        return TOO_OLD
    if not folder.is_dir():
        return MISSING
    return NO_ROOM if with_newer_ones > limits.PROFILE_BYTES else None
