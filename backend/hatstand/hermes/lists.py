"""Projects and cron jobs."""

import time
from collections.abc import Iterator
from pathlib import Path

from hatstand.errors import Invalid
from hatstand.hermes.destination import Destination
from hatstand.hermes.naming import Naming
from hatstand.hermes.source import Source, identifier, moment, number, text
from hatstand.loose_json import Json, mapping
from hatstand.schedules import store as jobs
from hatstand.schedules.timing import Timing
from hatstand.sessions import projects
from hatstand.storage.database import new_id

APPRISE_NAMES = {"telegram": "tgram", "email": "mailto", "mattermost": "mmost", "webhook": "json"}


def import_projects(source: Source, destination: Destination, naming: Naming) -> None:
    for path in (folder / "projects.json" for folder in source.web_folders):
        for project_id, entry in _entries(source, path, "projects", "project_id"):
            original = text(entry.get("profile")).strip()
            owner = naming.of(original) if original else None
            known = destination.recall("project", project_id)
            if known or projects.exists(destination.reader, project_id) or (original and not owner):
                continue
            color = text(entry.get("color"))
            project = projects.Project(
                id=project_id,
                name=text(entry.get("name")).strip() or "Untitled",
                color=color if projects.COLOR.fullmatch(color) else None,
                profile=owner,
                created_at=moment(entry.get("created_at")) or time.time(),
            )
            if destination.db:
                with destination.db.write() as tx:
                    projects.insert(tx, project)
            destination.remember("project", project_id, owner)
            source.report.count(owner, "projects")


def import_jobs(source: Source, destination: Destination, original: str, name: str) -> None:
    path = source.profiles[original] / "cron" / "jobs.json"
    for job_id, entry in _entries(source, path, "jobs", "id"):
        item = f"job {job_id} of {name}"
        if destination.recall("job", job_id, name):
            continue
        try:
            job = _job(entry, job_id, name)
        except Invalid as error:
            source.report.skip(item, error.message)
            continue
        if entry.get("script"):
            source.report.note(item, "its script is not run here; only its prompt is sent")
        here = [url.partition("://")[0] for url in destination.profile(name).notify]
        for service in job.channels or ():
            if service not in here and f"{service}s" not in here:
                source.report.note(
                    item, f"its answers go to {service}:// once the profile has such a channel"
                )
        if destination.db is None:
            destination.remember("job", job_id, name)
        else:
            with destination.db.write() as tx:
                if jobs.exists(tx, job.id):  # A cloned profile repeats the ids of its original.
                    job.id = new_id()
                jobs.save(tx, job)
                destination.remember("job", job_id, name)
        source.report.count(name, "schedules")


def _entries(source: Source, path: Path, key: str, id_key: str) -> Iterator[tuple[str, Json]]:
    for place, entry in enumerate(source.read_list(path, key), 1):
        if entry_id := identifier(mapping(entry).get(id_key)):
            yield entry_id, entry
        else:
            source.skip(path, f"entry {place} has no usable id")


def _count(written: object) -> int:
    value = number(written)
    return int(value) if isinstance(value, int | float) and 0 < value < 2**31 else 0


def _channels(deliver: object) -> list[str] | None:
    """Hermes writes `local`, `origin`, or platforms such as `telegram:123,slack`."""
    written = ",".join(map(text, deliver)) if isinstance(deliver, list) else text(deliver)
    platforms = {each.partition(":")[0].strip().lower() for each in written.split(",")}
    if platforms & {"origin", "all"}:
        return None
    return sorted(APPRISE_NAMES.get(each, each) for each in platforms - {"", "local"})


def _job(entry: Json, job_id: str, profile: str) -> jobs.Job:
    schedule, repeat = mapping(entry, "schedule"), mapping(entry, "repeat")
    minutes = number(schedule.get("minutes"))
    timing = Timing.parse(
        schedule.get("kind"), schedule.get("expr"), minutes, schedule.get("run_at")
    )
    listed = entry.get("skills") or entry.get("skill")
    skills = list(filter(None, map(text, listed if isinstance(listed, list) else [listed])))
    prompt = text(entry.get("prompt")).strip()
    if not (prompt or skills):
        raise Invalid("it has no prompt, and a script is not run here")
    times, done = _count(repeat.get("times")), _count(repeat.get("completed"))
    return jobs.Job(
        id=job_id,
        profile=profile,
        name=text(entry.get("name")).strip() or prompt[:64] or skills[0],
        prompt=prompt or "Carry out the skill's instructions.",
        timing=timing,
        skills=skills,
        model=text(entry.get("model")) or None,
        provider=text(entry.get("provider")) or None,
        workspace=text(entry.get("workdir")) or None,
        channels=_channels(entry.get("deliver")),
        paused=True,
        runs_left=max(0, times - done) if times and timing.kind != "once" else None,
        created_at=moment(entry.get("created_at")) or time.time(),
    )
