"""Projects, which group sessions."""

from dataclasses import dataclass
from typing import Any

from marshmallow import Schema, fields, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import (
    owners_in,
    request_profile,
    services,
)
from hatstand.api.roles import open_to
from hatstand.api.shapes import scope, text
from hatstand.sessions import projects
from hatstand.sessions.projects import Project
from hatstand.storage.database import Connection
from hatstand.storage.names import free_name

LONGEST_NAME = 200

blueprint = Blueprint("projects", __name__)


@dataclass
class ProjectList:
    projects: list[Project]


class ProjectQuerySchema(Schema):
    scope = scope("profile")


class ProjectChangesSchema(Schema):
    name = text(LONGEST_NAME, 1)
    color = fields.String(allow_none=True, validate=validate.Regexp(rf"{projects.COLOR.pattern}\Z"))


class NewProjectSchema(ProjectChangesSchema):
    name = text(LONGEST_NAME, 1, required=True)


@blueprint.get("/projects")
@open_to("view")
@blueprint.arguments(ProjectQuerySchema, location="query")
def list_projects(query: dict[str, Any]) -> ProjectList:
    """By name: the projects of the request's profile and the untagged ones, or all."""
    return ProjectList(projects.visible(services().db.read(), owners_in(query["scope"])))


@blueprint.post("/projects", status=201)
@open_to("owner")
@blueprint.arguments(NewProjectSchema)
def create_project(body: dict[str, Any]) -> Project:
    """It belongs to the request's profile. A name that is taken gets a number."""
    project = Project(profile=request_profile().name, **body)
    with services().db.write() as tx:
        project.name = _free_name(tx, project, project.name)
        return _announced(tx, projects.insert(tx, project))


@blueprint.patch("/projects/<project_id>")
@open_to("owner")
@blueprint.arguments(ProjectChangesSchema)
def update_project(changes: dict[str, Any], project_id: str) -> Project:
    """Rename it or change its colour."""
    with services().db.write() as tx:
        if "name" in changes:
            changes["name"] = _free_name(tx, projects.get(tx, project_id), changes["name"])
        return _announced(tx, projects.update(tx, project_id, **changes))


@blueprint.delete("/projects/<project_id>")
@open_to("owner")
def delete_project(project_id: str) -> None:
    """Its sessions stay, without a project."""
    with services().db.write() as tx:
        projects.delete(tx, _announced(tx, projects.get(tx, project_id)).id)


def _free_name(db: Connection, project: Project, wanted: str) -> str:
    """Among the projects that are listed together with this one."""
    listed = projects.visible(db, [project.profile, None])
    taken = {each.name.casefold() for each in listed if each.id != project.id}
    return free_name(wanted, lambda name: name.casefold() in taken, LONGEST_NAME)


def _announced(tx: Connection, project: Project) -> Project:
    services().bus.on_commit(tx, "projects", {}, profile=project.profile)
    return project
