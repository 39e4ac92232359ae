import shutil
import sqlite3
from contextlib import closing

import pytest

from hatstand.storage.database import FILE_NAME, Database
from hatstand.storage.schema import MIGRATIONS, migrate


@pytest.fixture
def db(tmp_path):
    database = Database(tmp_path)
    with database.write() as tx:
        tx.execute("INSERT INTO projects (id, name, created_at) VALUES ('p', 'Before', 0)")
    return database


def upgrade(db, script):
    folder = shutil.copytree(MIGRATIONS, db.path.with_name("migrations"))
    (folder / "0900_next.sql").write_text(script)
    migrate(db.read(), db.path, folder)


def project_name(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT name FROM projects").fetchone()[0]


def test_a_migration_takes_a_private_backup_first(db, tmp_path):
    assert not (tmp_path / "backups").exists()
    upgrade(db, "UPDATE projects SET name = 'After';")
    [backup] = (tmp_path / "backups").iterdir()
    assert (project_name(backup), project_name(db.path)) == ("Before", "After")
    assert backup.parent.stat().st_mode & 0o077 == 0


def test_a_failed_migration_changes_nothing(db):
    with pytest.raises(sqlite3.OperationalError):
        upgrade(db, "UPDATE projects SET name = 'After'; UPDATE nothing_here SET x = 1;")
    assert project_name(db.path) == "Before"
    assert db.read().execute("PRAGMA user_version").fetchone()[0] < 900


def test_a_database_from_a_newer_version_is_refused_untouched(start_server):
    server = start_server(start=False)
    server.home.mkdir()
    with closing(Database(server.home).read()) as connection:
        connection.execute("PRAGMA user_version = 999")
    before = (server.home / FILE_NAME).read_bytes()
    result = server.run("serve", "--no-browser", "--port", "0", timeout=60)
    assert (result.returncode, "newer Hatstand" in result.stderr) == (1, True)
    assert (server.home / FILE_NAME).read_bytes() == before
