"""Schedules: jobs that start a session at set times."""

import time
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from marshmallow import Schema, fields, post_load, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import request_profile, services
from hatstand.api.questions import ASKS, ask_about_folders
from hatstand.api.roles import open_to
from hatstand.api.shapes import PageQuery, text
from hatstand.schedules import skills, store
from hatstand.schedules.store import Firing, History, Job
from hatstand.schedules.timing import Timing

TIMES_SHOWN = 3

blueprint = Blueprint("schedules", __name__)


@dataclass(kw_only=True)
class Schedule(Job):
    timezone: str
    description: str
    next_times: list[float]
    running: bool
    needs_approval: bool
    missing_skills: list[str]
    last: Firing | None


@dataclass
class ScheduleList:
    schedules: list[Schedule]
    next_cursor: str | None
    timezone: str


@dataclass
class TimingPreview:
    description: str
    next_times: list[float]
    timezone: str


class TimingSchema(Schema):
    kind = fields.String(required=True, validate=validate.OneOf(["cron", "interval", "once"]))
    expr = text(200, allow_none=True)
    minutes = fields.Integer(allow_none=True)
    run_at = text(50, allow_none=True)

    @post_load
    def parse(self, data: dict[str, Any], **_: object) -> Timing:
        return Timing.parse(**data)


class NewScheduleSchema(Schema):
    name = text(200, 1, required=True)
    prompt = text(100_000, 1, required=True)
    timing = fields.Nested(TimingSchema, required=True)
    skills = fields.List(text(200, 1), validate=validate.Length(max=50))
    model = text(500, allow_none=True)
    provider = text(200, allow_none=True)
    workspace = text(4096, allow_none=True)
    channels = fields.List(text(50, 1), allow_none=True, validate=validate.Length(max=50))
    paused = fields.Boolean()
    runs_left = fields.Integer(allow_none=True, validate=validate.Range(0, 2**31))


class ScheduleChangesSchema(NewScheduleSchema):
    name = text(200, 1)
    prompt = text(100_000, 1)
    timing = fields.Nested(TimingSchema)


def _shown(job: Job) -> Schedule:
    db, profile = services().db.read(), services().profiles.get(job.profile)
    first, zone, statuses = job.next_run_at, profile.timezone, store.open_statuses(db, job.id)
    times = chain([first], job.timing.times(first, zone)) if first else iter(())
    return Schedule(
        **vars(replace(job, timezone=zone.key)),
        description=job.timing.describe(zone),
        next_times=list(islice(times, min(TIMES_SHOWN, job.runs_left or TIMES_SHOWN))),
        running=bool(statuses),
        needs_approval="waiting_for_approval" in statuses,
        missing_skills=skills.missing(profile, job.skills),
        last=next(iter(store.history(db, job.id, 1).firings), None),
    )


@blueprint.get("/schedules")
@open_to("owner")
@blueprint.arguments(PageQuery, location="query")
def list_schedules(query: dict[str, Any]) -> ScheduleList:
    """The schedules of the request's profile, newest first."""
    profile = request_profile()
    jobs, next_cursor = store.page(services().db.read(), profile.name, **query)
    return ScheduleList([_shown(job) for job in jobs], next_cursor, profile.timezone.key)


@blueprint.post("/schedules", status=201)
@blueprint.doc(**ASKS)
@open_to("owner")
@blueprint.arguments(NewScheduleSchema)
def create_schedule(body: dict[str, Any]) -> Schedule:
    """The request's profile owns it for good."""
    ask_about_folders(profile := request_profile(), body)
    skills.require(profile, body.get("skills", []))
    return _shown(services().schedules.create(Job(profile=profile.name, **body)))


@blueprint.post("/schedules/preview")
@open_to("owner")
@blueprint.arguments(TimingSchema)
def preview_timing(timing: Timing) -> TimingPreview:
    """Say in words when a timing would fire, in the time zone of the request's profile."""
    zone = request_profile().timezone
    times = islice(timing.times(time.time(), zone), TIMES_SHOWN)
    return TimingPreview(timing.describe(zone), list(times), zone.key)


@blueprint.get("/schedules/<schedule_id>")
@open_to("owner")
def get_schedule(schedule_id: str) -> Schedule:
    """Read one schedule."""
    return _shown(store.get(services().db.read(), schedule_id))


@blueprint.patch("/schedules/<schedule_id>")
@blueprint.doc(**ASKS)
@open_to("owner")
@blueprint.arguments(ScheduleChangesSchema)
def update_schedule(changes: dict[str, Any], schedule_id: str) -> Schedule:
    """Edit, pause or resume. Times that passed during a pause are not made up for."""
    job = store.get(services().db.read(), schedule_id)
    if added := [name for name in changes.get("skills", []) if name not in job.skills]:
        skills.require(services().profiles.get(job.profile), added)
    if changes.get("workspace"):
        ask_about_folders(services().profiles.get(job.profile), changes, had=job.workspace)
    return _shown(services().schedules.change(schedule_id, **changes))


@blueprint.delete("/schedules/<schedule_id>")
@open_to("owner")
def delete_schedule(schedule_id: str) -> None:
    """Its sessions stay."""
    services().schedules.delete(schedule_id)


@blueprint.post("/schedules/<schedule_id>/run", status=202)
@open_to("owner")
def run_schedule(schedule_id: str) -> Firing:
    """Fire once now. Refused while an earlier run goes on."""
    return services().schedules.run_now(schedule_id)


@blueprint.get("/schedules/<schedule_id>/history")
@open_to("owner")
@blueprint.arguments(PageQuery, location="query")
def schedule_history(query: dict[str, Any], schedule_id: str) -> History:
    """Its firings, newest first."""
    db = services().db.read()
    return store.history(db, store.get(db, schedule_id).id, **query)
