"""All of one client in one zip file: an archive for each profile, and the client's tasks."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import orjson

from hatstand.archives.packing import pack
from hatstand.board.tasks import history
from hatstand.board.tasks import store as tasks
from hatstand.board.tasks.cards import Cards
from hatstand.board.workflows import store as workflows
from hatstand.profiles.store import ProfileStore
from hatstand.storage.database import Connection, Database

WHOLE_HISTORY = 2**31


def pack_client(
    db: Database, profiles: ProfileStore, names: Sequence[str], target: IO[bytes]
) -> None:
    with ZipFile(target, "w") as archive:
        for name in names:
            with tempfile.TemporaryFile(dir=profiles.home) as packed:
                pack(db, profiles, name, packed)
                packed.seek(0)
                with archive.open(f"hatstand-{name}.zip", "w", force_zip64=True) as entry:
                    shutil.copyfileobj(packed, entry)
        with db.snapshot() as reader:
            found = _tasks(reader, Cards(db, profiles), names)
            lines = "".join(f"{profiles.mask(line)}\n" for line in found)
        archive.writestr("tasks.jsonl", lines, ZIP_DEFLATED)


def _tasks(db: Connection, cards: Cards, names: Sequence[str]) -> Iterator[str]:
    for name in names:
        for task in tasks.touching_profile(db, name):
            if task.profile == name:
                workflow = workflows.get(db, task.workflow_id)
                record = vars(cards.detail(task.id)) | {
                    "workflow": workflow.name,
                    "step": workflow.step(task.step_id).name,
                    "history": history.page(db, task.id, WHOLE_HISTORY, None).entries[::-1],
                }
                yield orjson.dumps(record).decode()
