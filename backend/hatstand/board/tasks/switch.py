"""Changes a task's primary session. Every path that moves a task comes through here."""

from dataclasses import dataclass

from hatstand.board import rules
from hatstand.board.tasks import history
from hatstand.board.tasks.desk import Desk
from hatstand.board.tasks.records import Task
from hatstand.board.tasks.stops import Stops
from hatstand.board.workflows.model import EndPolicy, StartPolicy, Step, Workflow
from hatstand.errors import NotReady
from hatstand.sessions.records import Session
from hatstand.storage.database import Connection


@dataclass(frozen=True)
class Plan:
    """Who serves a step, and in which session; None is a new one."""

    profile: str
    session: Session | None


class Switch:
    def __init__(self, desk: Desk, stops: Stops) -> None:
        self._desk, self._stops = desk, stops

    def plan(
        self,
        task: Task,
        workflow: Workflow,
        step: Step,
        *,
        launching: bool,
        policy: StartPolicy | None = None,
    ) -> Plan | None:
        """Choose and preflight, changing nothing. None leaves a task without sessions as it is.

        Only a plan made inside the transaction that applies it can be trusted.
        """
        sessions, primary = self._desk.sessions_of(task.id), self._desk.primary(task)
        if not sessions and not launching:
            if step.assigned and (pinned := rules.pinned_profile(workflow, step)):
                self.preflight(Plan(pinned.profile, None), step)
            return None
        if target := self._target(task, workflow, step, sessions):
            profile = target.profile or task.profile
        else:
            explicit = (
                task.profile_source == "explicit" and not sessions and step is workflow.start_step
            )
            own = (primary and primary.profile) or task.profile
            profile = rules.launch_profile(workflow, step, own, explicit, own).profile
        if step.session_target:  # No other session stands in, unless the step is only run again.
            sessions = [each for each in sessions if each in (target, policy and primary)]
        policy = policy or step.profile_session_start_policy
        plan = Plan(profile, rules.choose_session(policy, profile, primary, sessions))
        if launching or step.assigned or plan.session is None or plan.session != primary:
            self.preflight(plan, step)
        return plan

    def plan_repeat(self, session: Session, step: Step) -> Plan:
        plan = Plan(session.profile or "", session if rules.is_open(session) else None)
        self.preflight(plan, step)
        return plan

    def _target(
        self, task: Task, workflow: Workflow, step: Step, sessions: list[Session]
    ) -> Session | None:
        if named := rules.target_step(workflow, step):
            used = history.visit(self._desk.db.read(), task.id, named.id).session_id
            return next((session for session in sessions if session.id == used), None)
        return sessions[0] if step.session_target and sessions else None

    def preflight(self, plan: Plan, step: Step | None) -> None:
        runtimes, session = self._desk.runtimes, plan.session
        profile = runtimes.usable_profile(plan.profile)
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

    def discover(self, workflow: Workflow, fallback: str) -> None:
        """Learn whether the agents of plan-mode steps can plan. Never call it in a transaction."""
        runtimes = self._desk.runtimes
        for name in {s.profile or workflow.profile or fallback for s in workflow.steps if s.plans}:
            if (profile := runtimes.profiles.find(name)) and profile.enabled:
                self._desk.loop.call(runtimes.of(profile).discover(profile))

    def session_for(self, task: Task, plan: Plan) -> Session:
        return plan.session or self._desk.sessions.create(
            self._desk.runtimes.usable_profile(plan.profile),
            title=task.title,
            workspace=task.workspace,
            task_id=task.id,
        )

    def apply(self, tx: Connection, task: Task, plan: Plan | None, end_policy: EndPolicy) -> Task:
        """Promote the planned session. If that changes the primary, retire the old one."""
        source = self._desk.primary(task)
        if plan is None or (plan.session and plan.session == source):
            return task
        destination = self.session_for(task, plan)
        task = self.promote(tx, task, destination)
        if source:
            self.retire(tx, source, end_policy, destination)
        return task

    def promote(self, tx: Connection, task: Task, session: Session) -> Task:
        return self._desk.update(
            tx, task, primary_session_id=session.id, run_id=session.run_id, signal=None
        )

    def retire(self, tx: Connection, source: Session, policy: EndPolicy, heir: Session) -> None:
        self._desk.runs.transfer_queue(source.id, heir.id)
        if rules.is_open(source):
            state = "completed" if policy == "complete" else "waiting_for_input"
            self._desk.sessions.set(source.id, state=state)
        self._stops.intend(tx, source)

    def adopt_modes(self, step: Step, session: Session) -> None:
        if step.plans:
            self._desk.sessions.set(session.id, plan_mode=True)
        if action := step.action("on_enter", "set_session_mode"):
            self._desk.sessions.set(session.id, mode=action["config"]["mode"])

    def leave_plan_mode(self, task: Task, step: Step, event: str) -> None:
        """In all its sessions: one that was handed off while planning may be reused later."""
        if step.action(event, "disable_plan_mode"):
            for session in self._desk.sessions_of(task.id):
                if session.plan_mode:
                    self._desk.sessions.set(session.id, plan_mode=False)
