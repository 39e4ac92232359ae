"""Chooses the session that leads a task, and replaces it. Every move comes through here."""

from dataclasses import dataclass

from hatstand.board import rules
from hatstand.board.tasks import history, store
from hatstand.board.tasks.lifecycle import stops
from hatstand.board.tasks.lifecycle.live_task import LiveTask, TaskServices
from hatstand.board.workflows import mappings
from hatstand.board.workflows.model import EndPolicy, Step, Workflow
from hatstand.errors import Conflict, NotReady
from hatstand.profiles.clients import OtherClient
from hatstand.runtimes.registry import Runtimes
from hatstand.sessions.records import Session


@dataclass(frozen=True)
class Worker:
    """Who serves a step, and in which session. None means a new one."""

    profile: str
    session: Session | None = None


def workflow_of(task: LiveTask) -> Workflow:
    """With its roles filled for the task's client."""
    return mappings.for_client(task.workflow, task.client, task.services.client_of)


def choose(task: LiveTask, step: Step, *, launching: bool, again: bool = False) -> Worker | None:
    """Choose and check, changing nothing. None leaves a task without sessions as it is.

    With `again`, the task is in that step already. The choice holds only for this transaction.
    """
    row, workflow, sessions, primary = task.read(), workflow_of(task), task.sessions, task.primary
    step = workflow.step(step.id)
    if not sessions and not launching:
        if step.assigned and (pinned := rules.pinned_profile(workflow, step)):
            check(task, Worker(pinned.profile), step)
        return None
    if target := _target(task, step, sessions):
        profile = target.profile or row.profile
    else:
        explicit = row.profile_source == "explicit" and not sessions and step is workflow.start_step
        own = (primary and primary.profile) or row.profile
        profile = rules.launch_profile(workflow, step, own, explicit, own).profile
    if step.session_target:  # No other session stands in, unless the step is only run again.
        sessions = [each for each in sessions if each in (target, again and primary)]
    policy = "reuse" if again else step.profile_session_start_policy
    session = rules.choose_session(policy, profile, primary, sessions)
    if session and not (step.session_target or again):
        session = rules.own_session_first(workflow, step, session, _last_used(task, sessions))
    worker = Worker(profile, session)
    if launching or step.assigned or worker.session is None or worker.session != primary:
        check(task, worker, step)
    return worker


def _last_used(task: LiveTask, sessions: list[Session]) -> dict[str, Session]:
    """By step id."""
    by_id = {session.id: session for session in sessions}
    used = history.sessions_used(task.db, task.id)
    return {step_id: by_id[each] for step_id, each in used if each in by_id}


def _target(task: LiveTask, step: Step, sessions: list[Session]) -> Session | None:
    if named := rules.target_step(task.workflow, step):
        return _last_used(task, sessions).get(named.id)
    return sessions[0] if step.session_target and sessions else None


def check(task: LiveTask, worker: Worker, step: Step | None) -> Worker:
    """Raise unless this profile can work on the task. Every profile that joins one passes here."""
    check_client(task, worker.profile, step)
    try:
        _check_ready(task.services.runtimes, worker, step)
    except Conflict as error:
        raise rules.ProfileProblem(worker.profile, error) from None
    return worker


def check_client(task: LiveTask, profile: str, step: Step | None = None) -> None:
    check_unmixed(task)
    if not task.services.runtimes.profiles.find(profile):
        return  # It cannot run, which is the better reason to give.
    try:
        rules.check_joining(task.client, profile, task.services.client_of(profile))
    except OtherClient as refusal:
        if step and profile in mappings.all_profiles(task.workflow):
            advice = (
                f"Map a profile of this task's client to “{step.name}” in the workflow's editor."
            )
            refusal.message += f" {advice}"
            refusal.discreet += f" {advice}"
        raise


def check_unmixed(task: LiveTask) -> None:
    """Sessions that have ended count too: their notes and files are still in the task."""
    (owner, *others), client_of = task.profiles(task.read()), task.services.client_of
    try:
        for name in others:
            rules.check_joining(client_of(owner), name, client_of(name))
    except OtherClient as refusal:
        raise rules.MixedTask(
            refusal.message,
            "This task has sessions of two clients, since a profile's client was changed. "
            "Nothing is sent until its profiles are with one client again.",
        ) from None


def _check_ready(runtimes: Runtimes, worker: Worker, step: Step | None) -> None:
    session = worker.session
    profile = runtimes.usable_profile(worker.profile)
    runtime = runtimes.of(profile)
    try:
        if session and session.model:
            runtime.check(profile, session.model, session.provider)
        else:
            runtime.check(profile, *runtime.choose_model(profile, None, None))
    except NotReady as problem:
        raise NotReady(f"{profile.name} cannot run. {problem.message}", problem.field) from None
    if step and step.plans and not runtime.describe(profile).can_plan:
        raise NotReady(
            f"“{step.name}” works in plan mode, which the agent of {profile.name} lacks. "
            "Give the step another profile.",
            "profile",
        )


def discover_planners(services: TaskServices, workflow: Workflow, fallback: str) -> None:
    """Ask the agents of plan-mode steps whether they can plan. Slow: keep out of transactions."""
    workflow = mappings.for_client(workflow, services.client_of(fallback), services.client_of)
    for name in {s.profile or workflow.profile or fallback for s in workflow.steps if s.plans}:
        if (profile := services.runtimes.profiles.find(name)) and profile.enabled:
            services.loop.call(services.runtimes.of(profile).discover(profile))


def session_for(task: LiveTask, worker: Worker) -> Session:
    row, services = task.read(), task.services
    return worker.session or services.sessions.create(
        services.runtimes.usable_profile(worker.profile),
        title=row.title,
        workspace=row.workspace,
        task_id=task.id,
    )


def switch_to(task: LiveTask, worker: Worker | None, end_policy: EndPolicy) -> None:
    """Make the worker's session the primary, and retire the one that it replaces."""
    old = task.primary
    if worker is None or (worker.session and worker.session == old):
        return
    promote(task, new := session_for(task, worker))
    if old:
        retire(task, old, end_policy, new)


def promote(task: LiveTask, session: Session) -> None:
    store.set_parked(task.db, session.id, False)
    task.update(primary_session_id=session.id, run_id=session.run_id, signal=None)


def retire(task: LiveTask, old: Session, policy: EndPolicy, new: Session) -> None:
    task.services.runs.queue.transfer(old.id, new.id)
    if rules.is_open(old):
        store.set_parked(task.db, old.id, policy == "park")
        task.set_session(old, state="completed" if policy == "complete" else "waiting_for_input")
    stops.request(task, old)


def adopt_modes(task: LiveTask, step: Step, session: Session) -> None:
    if step.plans:
        task.set_session(session, plan_mode=True)
    if action := step.action("on_enter", "set_session_mode"):
        task.set_session(session, mode=action["config"]["mode"])


def leave_plan_mode(task: LiveTask, step: Step, event: str) -> None:
    """In all its sessions: one that was handed off while planning may be reused later."""
    if step.action(event, "disable_plan_mode"):
        for session in task.sessions:
            if session.plan_mode:
                task.set_session(session, plan_mode=False)
