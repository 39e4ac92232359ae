"""Projects group sessions. One without a profile, from an import, shows under every profile."""

import re
import time
from dataclasses import astuple, dataclass, field

from hatstand.errors import NotFound
from hatstand.storage.database import Connection, new_id

COLOR = re.compile(r"#[0-9a-fA-F]{3,8}")


@dataclass(kw_only=True)
class Project:
    id: str = field(default_factory=new_id)
    name: str
    color: str | None = None
    profile: str | None
    created_at: float = field(default_factory=time.time)


def insert(tx: Connection, project: Project) -> Project:
    tx.execute(
        "INSERT INTO projects (id, name, color, profile, created_at) VALUES (?, ?, ?, ?, ?)",
        astuple(project),
    )
    return project


def exists(db: Connection, project_id: str | None) -> bool:
    return db.execute("SELECT 1 FROM projects WHERE id = ?", (project_id,)).fetchone() is not None


def get(db: Connection, project_id: str) -> Project:
    row = db.execute("SELECT * FROM projects WHERE id = ?", (project_id,)).fetchone()
    if row is None:
        raise NotFound(f"No project has the id {project_id}.")
    return Project(**row)


def visible(db: Connection, profile: str | None = None) -> list[Project]:
    """The projects of `profile` and the untagged ones, or else all, by name."""
    rows = db.execute(
        "SELECT * FROM projects WHERE ?1 IS NULL OR profile IS NULL OR profile = ?1 "
        "ORDER BY name COLLATE NOCASE, id",
        (profile,),
    )
    return [Project(**row) for row in rows]


def update(tx: Connection, project_id: str, **changes: str | None) -> Project:
    project = Project(**{**vars(get(tx, project_id)), **changes})
    tx.execute(
        "UPDATE projects SET name = ?, color = ? WHERE id = ?",
        (project.name, project.color, project_id),
    )
    return project


def delete(tx: Connection, project_id: str) -> None:
    """Its sessions stay, without a project."""
    tx.execute("DELETE FROM projects WHERE id = ?", (get(tx, project_id).id,))
