"""Hermes homes for tests: copies of the examples, and small ones written on the spot."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from hatstand.hermes.destination import Destination
from hatstand.hermes.importer import import_home
from hatstand.sessions import messages, store
from hatstand.storage.database import Database

FIXTURES = Path(__file__).parents[1] / "fixtures"


def example_home(folder, provider, name="hermes-home"):
    """A copy of an example at `folder`, whose profiles all call the test's own endpoint."""
    shutil.copytree(FIXTURES / name, folder)
    for config in folder.rglob("config.yaml"):
        text = config.read_text().replace("http://127.0.0.1:9900", provider.url)
        if "base_url" not in text:
            own = f"{provider.base_url(config.parent.name)}"
            text += f"providers:\n  openai:\n    base_url: {own}\n"
        config.write_text(text)
    return folder


def expected(name):
    return json.loads((FIXTURES / f"{name}.expected.json").read_text())


def write(root, files):
    """Text and bytes are written as they are, and anything else as JSON."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        encoded = content if isinstance(content, str | bytes) else json.dumps(content)
        (root / name).write_bytes(encoded.encode() if isinstance(encoded, str) else encoded)
    return root


def turns(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def session_file(session_id, messages, **fields):
    data = {"session_id": session_id, "title": session_id, "created_at": 1.7e9, **fields}
    return {f"webui/sessions/{session_id}.json": data | {"messages": messages}}


def write_state(path, sessions):
    """A `state.db` in WAL mode whose rows are all still in its log, as while Hermes runs."""
    live = path.with_name("live.db")
    with closing(sqlite3.connect(live, isolation_level=None)) as db:
        db.executescript(
            """PRAGMA journal_mode = WAL;
            CREATE TABLE sessions (id, title, started_at DEFAULT 1.7e9);
            CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_calls,
                                   active DEFAULT 1, compacted DEFAULT 0);"""
        )
        for session_id, said in sessions.items():
            db.execute("INSERT INTO sessions (id) VALUES (?)", (session_id,))
            for message in said:
                row = {"session_id": session_id, **message}
                db.execute(
                    f"INSERT INTO messages ({', '.join(row)}) VALUES (:{', :'.join(row)})", row
                )
        shutil.copy(live, path)
        shutil.copy(f"{live}-wal", f"{path}-wal")
    live.unlink()


def contents(folder):
    """Every name under the folder, with the bytes of each file."""
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


class Mover:
    def __init__(self, folder):
        self.source, self.home = folder / "hermes", folder / "data"
        self.home.mkdir()
        self.db = Database(self.home)
        self.default = self.home / "profiles/default"
        write(self.source, {"config.yaml": "model: m\n"})

    def run(self, files=(), source=None, dry_run=False):
        write(self.source, dict(files))
        destination = Destination(self.home, {}, self.db.read(), None if dry_run else self.db)
        self.report = import_home(source or self.source, destination)
        self.skipped = {remark.item: remark.reason for remark in self.report.skipped}
        return self.report

    def session(self, session_id):
        return store.find(self.db.read(), session_id)

    def messages(self, session_id):
        return messages.everything(self.db.read(), session_id)

    def said(self, session_id):
        return [message.text for message in self.messages(session_id)]
