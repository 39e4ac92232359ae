"""Erases a profile and all of its history, leaving no trace in the data folder.

Its folder in the trash says how far that has come, so the work resumes after a crash:
`<name>.erasing` while rows are deleted, then `<name>.purging` while the files are cleared of them.
"""

import functools
import logging
import threading
from dataclasses import dataclass
from pathlib import Path

from hatstand.archives import removal, retirement
from hatstand.archives.retirement import ARRIVING, ERASING, PURGING
from hatstand.errors import Conflict, HatstandError, NotFound
from hatstand.profiles.profile import DEFAULT
from hatstand.profiles.store import NAME
from hatstand.services import Services
from hatstand.storage import scratch
from hatstand.storage.files import remove, saving
from hatstand.storage.purge import purge

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Erased:
    sessions: int
    backups: int  # Copies of the database from before an upgrade, which held the history too.


class Eraser:
    def __init__(self, services: Services) -> None:
        self._services, self._trash = services, services.home / "trash"
        # Held by an import too, so whoever has it knows that an arriving profile was abandoned.
        self.busy = threading.RLock()
        self.problem: str | None = None  # Why the unfinished erasures have stopped.

    def unfinished(self) -> list[str]:
        return sorted({path.stem for path in self._marked(ERASING, PURGING)})

    def remains(self) -> list[str]:
        """The deleted profiles whose history or folder is still here."""
        db = self._services.db.read()
        names = {
            path.name.partition(".")[0] for path in self._trash.glob("*") if path.suffix != PURGING
        }
        names |= {row[0] for row in db.execute("SELECT profile FROM deleted_profiles")}
        name: str | None = ""
        following = "SELECT min(profile) FROM sessions WHERE profile > ? AND deleted_at IS NULL"
        while name := db.execute(following, (name,)).fetchone()[0]:
            names.add(name)
        names -= {path.stem for path in self._marked(ARRIVING, ERASING)}
        return sorted(
            name
            for name in names
            if NAME.fullmatch(name) and not self._services.profiles.find(name)
        )

    def erase(self, name: str, *, wait: bool = True) -> Erased:
        services = self._services
        self._take_out_of_use(name)
        erased = Erased(len(removal.sessions_of(services, name)), len(self._backups()))
        if wait:
            self.finish()
        else:
            self.carry_on()
        return erased

    def carry_on(self) -> None:
        """Finish in the background whatever is unfinished."""
        if not self._marked(ARRIVING, ERASING, PURGING):
            return

        def finish() -> None:
            try:
                self.finish()
            except HatstandError as error:
                log.warning("Erasing a profile has not finished: %s", error)

        threading.Thread(target=finish, name="erase", daemon=True).start()

    def finish(self) -> None:
        self.problem = None
        self._services.profiles.changed()
        try:
            with self.busy:
                self.remove_history()
                if marks := self._marked(PURGING):
                    drafts = self._services.home.glob(".arriving-*")  # Version 0.1.0 left these.
                    for copy in [*self._backups(), *drafts]:
                        remove(copy)
                    scratch.sweep(self._services.home)
                    purge(self._services.db)
                    for mark in marks:
                        remove(mark)
                self.problem = None
        except Exception as error:
            self.problem = str(error)
            raise
        finally:
            self._services.profiles.changed()

    def remove_history(self) -> None:
        """That of each profile which is being erased, or whose import was cut short."""
        with self.busy:
            for mark in self._marked(ARRIVING, ERASING):
                removal.remove_history(self._services, mark)
                self._services.bus.publish("reload", {})

    def _take_out_of_use(self, name: str) -> None:
        services = self._services
        if name == DEFAULT:
            raise Conflict("The default profile cannot be erased. Delete its sessions instead.")
        exists = services.profiles.find(name)
        if not (exists or name in self.remains()):
            if name in self.unfinished():
                return
            raise NotFound(f"No profile is named “{name}”, and nothing is left of one.")
        removal.refuse_while_at_work(services, name)
        if exists:
            retirement.delete_profile(services, name)
        with services.db.write() as tx, saving(self._trash):
            mark = retirement.reserve(services, tx, name, ERASING)
            for folder in set(self._trash.glob(f"{name}.*")) - {mark, mark.with_suffix(PURGING)}:
                folder.rename(mark / folder.name)
        services.profiles.changed()
        if services.profiles.remembered == name:
            services.profiles.remember("(erased)")  # No script falls into another profile.

    def _marked(self, *suffixes: str) -> list[Path]:
        return [path for path in self._trash.glob("*") if path.suffix in suffixes]

    def _backups(self) -> list[Path]:
        return list((self._services.home / "backups").glob("*"))


@functools.cache
def eraser(services: Services) -> Eraser:
    return Eraser(services)
