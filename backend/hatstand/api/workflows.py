"""Workflows: edit, import, export, templates and profile mappings."""

from dataclasses import dataclass
from typing import Any

from flask import Response
from marshmallow import Schema, fields, pre_load, validate
from werkzeug.utils import secure_filename

from hatstand.api.blueprints import Blueprint
from hatstand.api.board_scope import is_listed
from hatstand.api.context import caller, owners_in, raw_body, request_profile_name, services
from hatstand.api.guards import whole_body
from hatstand.api.roles import open_to
from hatstand.api.shapes import PageQuery, scope, text
from hatstand.board.workflows import checks, mappings, portable, references, schemas, store
from hatstand.board.workflows.model import Workflow
from hatstand.board.workflows.service import TEMPLATE_IDS, template
from hatstand.storage.pages import cut_page, decode_cursor

blueprint = Blueprint("workflows", __name__)

FILE_TYPES = ("application/yaml", "application/x-yaml", "text/yaml", "application/json")
DERIVED = (
    "id",
    "source_id",
    "source_path",
    "source_name",
    "roles",
    "unsupported",
    "warnings",
    "mappings",
    "client_profiles",
)


@dataclass(kw_only=True)
class WorkflowView(Workflow):
    roles: list[references.Role]
    mappings: list[mappings.Mapping]
    unsupported: list[checks.Unsupported]
    warnings: list[str]


@dataclass
class WorkflowList:
    workflows: list[WorkflowView]
    next_cursor: str | None
    others: int  # How many `scope` left out. A guest is not told.


@dataclass
class TemplateList:
    templates: list[WorkflowView]


@dataclass
class ImportReport:
    created: list[WorkflowView]
    skipped: list[str]
    bound: list[references.Role]
    unbound: list[references.Role]
    unsupported: list[checks.Unsupported]
    warnings: list[str]


class StepInputSchema(schemas.StepFields):
    id = text(200)
    position = schemas.number()
    profile = text(200, allow_none=True)
    allow_manual_move = fields.Boolean(load_default=True)
    extras = fields.Dict(keys=fields.String())


class WorkflowInputSchema(schemas.WorkflowFields):
    profile = text(200, allow_none=True)
    loop_cap = fields.Integer(strict=True, validate=validate.Range(1, 1000))
    revision = schemas.number(0)
    extras = fields.Dict(keys=fields.String())
    steps = fields.List(
        fields.Nested(StepInputSchema),
        required=True,
        validate=validate.Length(1, schemas.MOST_STEPS),
    )

    @pre_load
    def _drop_derived(self, data: Any, **_: Any) -> Any:
        """So that a workflow can be sent back as it was read."""
        if not isinstance(data, dict):
            return data
        return {name: value for name, value in data.items() if name not in DERIVED}


class WorkflowQuerySchema(PageQuery):
    scope = scope("all")


class UnmapQuerySchema(Schema):
    client = text(64, load_default="", metadata={"description": "Empty for your own profiles."})


class ImportQuerySchema(Schema):
    workflow = text(schemas.LONGEST_NAME, metadata={"description": "Import just this workflow."})
    name = text(schemas.LONGEST_NAME, metadata={"description": "Give it this name instead."})


class FromTemplateSchema(Schema):
    name = text(schemas.LONGEST_NAME, load_default=None)
    roles = fields.Dict(keys=text(200), values=text(200), load_default=dict)


class MappingSchema(Schema):
    reference = fields.Nested(schemas.ProfileReferenceSchema, required=True)
    profile = text(200, 1, required=True)


def view_of(workflow: Workflow) -> WorkflowView:
    if caller().is_guest:
        workflow = mappings.only(workflow, caller().sees)
    return WorkflowView(
        **vars(workflow),
        roles=references.roles(workflow),
        mappings=mappings.listed(workflow),
        unsupported=checks.unsupported(workflow),
        warnings=checks.warnings(workflow),
    )


def _request_client() -> str | None:
    return services().board.services.client_of(request_profile_name())


@blueprint.get("/workflows")
@open_to("view")
@blueprint.arguments(WorkflowQuerySchema, location="query")
def list_workflows(query: dict[str, Any]) -> WorkflowList:
    """Newest first. `scope=client` leaves out those that only other clients use."""
    [before] = decode_cursor(query["cursor"], 1) if query["cursor"] else [2**62]
    owners = owners_in(query["scope"])
    found = store.numbered(
        services().db.read(), before, query["limit"] + 1 if owners is None else -1
    )
    rows = [row for row in found if is_listed(row[1], owners)]
    others = 0 if caller().is_guest else len(found) - len(rows)
    rows, cursor = cut_page(rows, query["limit"], lambda row: row[:1])
    return WorkflowList([view_of(workflow) for _, workflow in rows], cursor, others)


@blueprint.post("/workflows", status=201)
@open_to("owner")
@blueprint.arguments(WorkflowInputSchema)
def create_workflow(body: dict[str, Any]) -> WorkflowView:
    """Make a workflow. A step without a `position` takes its place in the list."""
    return view_of(services().board.workflows.create(body))


@blueprint.get("/workflows/<workflow_id>")
@open_to("view")
def get_workflow(workflow_id: str) -> WorkflowView:
    """Read one workflow."""
    return view_of(store.get(services().db.read(), workflow_id))


@blueprint.put("/workflows/<workflow_id>")
@open_to("owner")
@blueprint.arguments(WorkflowInputSchema)
def replace_workflow(body: dict[str, Any], workflow_id: str) -> WorkflowView:
    """Replace a workflow. A step that is sent with its `id` keeps its tasks."""
    return view_of(services().board.workflows.replace(workflow_id, body))


@blueprint.delete("/workflows/<workflow_id>")
@open_to("owner")
def delete_workflow(workflow_id: str) -> None:
    """Delete a workflow that holds no task."""
    services().board.workflows.delete(workflow_id)


@blueprint.post("/workflows/<workflow_id>/mappings")
@open_to("owner")
@blueprint.arguments(MappingSchema)
def map_profile(body: dict[str, Any], workflow_id: str) -> WorkflowView:
    """Map a role to a profile, for that profile's client. Tasks that waited for it go on."""
    return view_of(services().board.workflows.map_profile(workflow_id, **body))


@blueprint.delete("/workflows/<workflow_id>/mappings")
@open_to("owner")
@blueprint.arguments(UnmapQuerySchema, location="query")
def unmap_client(query: dict[str, Any], workflow_id: str) -> WorkflowView:
    """Take one client's profiles out of all roles."""
    client = query["client"].lower() or None
    return view_of(services().board.workflows.unmap_client(workflow_id, client))


@blueprint.post("/workflows/import")
@blueprint.arguments(ImportQuerySchema, location="query")
@open_to("owner")
@raw_body(portable.MOST_BYTES, *FILE_TYPES)
def import_workflows(query: dict[str, Any]) -> ImportReport:
    """Import a portable file: all of its workflows, or none."""
    imported = services().board.workflows.import_file(
        whole_body(), query.get("workflow"), query.get("name"), _request_client()
    )
    created = [view_of(workflow) for workflow in imported.created]
    return ImportReport(
        created,
        imported.skipped,
        [role for workflow in created for role in workflow.roles if role.profile],
        [role for workflow in created for role in references.unbound(workflow)],
        [item for workflow in created for item in workflow.unsupported],
        imported.warnings,
    )


@blueprint.get("/workflows/<workflow_id>/export")
@open_to("owner")
@blueprint.response(200, {"type": "object"}, content_type="application/yaml")
def export_workflow(workflow_id: str) -> Response:
    """The workflow as a portable file."""
    workflow = store.get(services().db.read(), workflow_id)
    name = secure_filename(workflow.name).lower() or "workflow"
    return Response(
        portable.write(workflow),
        content_type="application/yaml; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{name}.yaml"'},
    )


@blueprint.get("/workflow-templates")
@open_to("owner")
def list_templates() -> TemplateList:
    """Workflows to start from, each with the `roles` that it needs filled."""
    templates = [view_of(template(template_id)) for template_id in TEMPLATE_IDS]
    for template_id, view in zip(TEMPLATE_IDS, templates, strict=True):
        view.id = template_id
    return TemplateList(templates)


@blueprint.post("/workflow-templates/<template_id>", status=201)
@open_to("owner")
@blueprint.arguments(FromTemplateSchema)
def use_template(body: dict[str, Any], template_id: str) -> WorkflowView:
    """Make a workflow from a template. `roles` maps each role's name to a profile."""
    workflows = services().board.workflows
    return view_of(workflows.from_template(template_id, **body, client=_request_client()))
