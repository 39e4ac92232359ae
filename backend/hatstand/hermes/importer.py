"""One import, from start to report."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from itertools import count
from pathlib import Path

from hatstand.hermes.chats import Chats
from hatstand.hermes.destination import UNFINISHED, Destination, forget
from hatstand.hermes.history import HistoryImport
from hatstand.hermes.lists import import_jobs, import_projects
from hatstand.hermes.naming import Naming
from hatstand.hermes.report import Report
from hatstand.hermes.settings import SettingsImport
from hatstand.hermes.skills import import_skills
from hatstand.hermes.source import Source, check_home
from hatstand.hermes.state import State

Progress = Callable[[int, int], object]  # Sessions read, and how many there are to read.


def import_home(
    root: Path,
    destination: Destination,
    progress: Progress = lambda done, total: None,
    *,
    include_erased: bool = False,
) -> Report:
    check_home(root, destination.home)
    report = Report(str(root), dry_run=destination.db is None)
    source = Source(root, report)
    destination.remember(UNFINISHED, str(root), None)
    # A dry run may find no data folder, and makes none.
    private = destination.home if destination.home.is_dir() else Path(tempfile.gettempdir())
    with closing(State(source, private)) as state:
        naming = Naming(source, state, destination, include_erased)
        _import_profiles(source, destination, naming)
        chats = Chats(source, state)
        history = HistoryImport(source, destination, naming)
        total, done = chats.count(), count(1)
        for chat in chats.read(lambda: progress(next(done), total)):
            history.add(chat)
        history.flush()
    if destination.db:
        with destination.db.write() as tx:
            for path in naming.paths:
                forget(tx, UNFINISHED, path)
    report.sort()
    return report


def _import_profiles(source: Source, destination: Destination, naming: Naming) -> None:
    for original in source.profiles:
        if name := naming.of(original):
            SettingsImport(source, destination, original, name).run()
            import_skills(source, destination, original, name)
            import_jobs(source, destination, original, name)
    import_projects(source, destination, naming)
    _report_password(source)
    active = (source.read_text(source.root / "active_profile") or "").strip()
    known = active if active in source.profiles else "default"
    source.report.active_profile = naming.of(known) or "default"


def _report_password(source: Source) -> None:
    for path in (folder / "settings.json" for folder in source.web_folders):
        settings = source.read_json(path)
        if isinstance(settings, dict) and settings.get("password_hash"):
            source.skip(path, "the login password is not copied. Sign in with `hatstand token`")
