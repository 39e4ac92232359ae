"""Whether this machine has a sandbox, and the background jobs in a session's."""

from dataclasses import dataclass
from typing import Any

from hatstand.api import guest_limits
from hatstand.api.blueprints import Blueprint
from hatstand.api.context import services
from hatstand.api.roles import open_to
from hatstand.sandbox import availability
from hatstand.sandbox.jobs import Job, JobStatus
from hatstand.sessions import store

blueprint = Blueprint("sandbox", __name__)

LONGEST_OUTPUT = 60_000


@dataclass
class SandboxStatus:
    available: bool
    problem: str | None
    remedy: str | None


@dataclass
class JobSummary:
    id: int
    command: str
    status: JobStatus
    ending: str
    started_at: float


@dataclass
class JobList:
    jobs: list[JobSummary]


@dataclass
class JobDetail(JobSummary):
    output: str


@blueprint.get("/sandbox")
@open_to("owner")
def show_sandbox() -> SandboxStatus:
    """Whether processes can be confined here, and if not, what to do about it."""
    problem = availability.problem()
    return SandboxStatus(not problem, problem, availability.remedy())


@blueprint.get("/sessions/<session_id>/jobs")
@open_to("view")
def list_jobs(session_id: str) -> JobList:
    """The commands left in the background, oldest first. They end with the session's sandbox."""
    store.get(services().db.read(), session_id)
    return JobList([JobSummary(**_summary(job)) for job in services().launcher.jobs(session_id)])


@blueprint.get("/sessions/<session_id>/jobs/<int:job_id>")
@open_to("view")
def show_job(session_id: str, job_id: int) -> JobDetail:
    """With both ends of its output, which may hold ANSI colours."""
    return _detail(services().launcher.job(session_id, job_id))


@blueprint.post("/sessions/<session_id>/jobs/<int:job_id>/stop")
@open_to("work")
def stop_job(session_id: str, job_id: int) -> JobDetail:
    """End it and all that it started. One that has ended stays as it is."""
    guest_limits.check_session(session_id)
    job = services().launcher.job(session_id, job_id)
    services().loop.call(job.stop("The user stopped it."))
    return _detail(job)


def _masked(job: Job, text: str) -> str:
    return job.profile.mask(services().profiles.mask(text))


def _summary(job: Job) -> dict[str, Any]:
    kept = {name: getattr(job, name) for name in ("id", "status", "ending", "started_at")}
    return {**kept, "command": _masked(job, job.command)}


def _detail(job: Job) -> JobDetail:
    output = job.output.text(LONGEST_OUTPUT, lambda text: _masked(job, text), colour=True)
    return JobDetail(**_summary(job), output=output)
