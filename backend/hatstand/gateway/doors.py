"""A door is one sandbox's, or one HTTP client's, way out: it decides, asks, explains and logs."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from hatstand.errors import HatstandError
from hatstand.gateway import outbound, policy
from hatstand.gateway.log import Purpose, Visit
from hatstand.gateway.outbound import Route
from hatstand.gateway.policy import Decision, Place, Reason, Rules, Target
from hatstand.gateway.questions import Answer, HostGrant, Question
from hatstand.profiles.profile import Profile

if TYPE_CHECKING:
    from hatstand.gateway.key_relay import KeyRelay
    from hatstand.gateway.service import Gateway

log = logging.getLogger(__name__)

REVIEW_SECONDS = 0.5  # How often open connections and questions are held against the settings.
MAX_NOTES, MAX_QUESTIONS = 20, 20
MAX_LOOK_UPS = 8  # At once, since all doors share the threads that do them.
# The same in every sandbox, as some agents keep a session's URL. Nothing inside may bind the port.
KEY_RELAY = (policy.LOCALHOST, 277)

# A profile's model requests share their connections, so the run says whose request this is.
current_session: ContextVar[str | None] = ContextVar("current_session", default=None)


class Refused(Exception):
    """The text says why, and which setting would allow it."""


@dataclass(eq=False)
class Watch:
    """What happened at a door while one command ran. Any thread may read it."""

    command: str = ""
    _notes: dict[Target | None, tuple[str, bool]] = field(default_factory=dict)
    _waiting: list[Target] = field(default_factory=list)
    _waited: float = 0
    _since: float = 0

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def waited(self) -> float:
        """The seconds so far in which a connection waited for the person."""
        return self._waited + (time.monotonic() - self._since if self._waiting else 0)

    def notes(self, *, refusals_only: bool = False) -> list[str]:
        """Why connections failed since the last call: one sentence for each host."""
        taken, self._notes = self._notes, {}
        return [text for text, is_refusal in taken.values() if is_refusal or not refusals_only]

    def note(self, target: Target | None, text: str | None, *, is_refusal: bool = False) -> None:
        if text is None:
            self._notes.pop(target, None)
        elif len(self._notes) < MAX_NOTES or target in self._notes:
            self._notes[target] = text, is_refusal

    def begin_wait(self, target: Target) -> None:
        if not self._waiting:
            self._since = time.monotonic()
        self._waiting.append(target)

    def end_wait(self, target: Target) -> None:
        if len(self._waiting) == 1:
            self._waited = self.waited()
        self._waiting.remove(target)


@dataclass(eq=False)
class OpenQuestion:
    doors: set["Door"]
    answered: "asyncio.Task[None]" = field(init=False)
    waiting: int = 0
    release_run: Callable[[], object] = lambda: None


class Door:
    """`admit` runs on the gateway's loop. The rest suits any thread."""

    def __init__(
        self,
        gateway: "Gateway",
        profile: Profile,
        purpose: Purpose,
        session_id: str | None,
        label: str,
        named: Collection[str],
    ) -> None:
        self.gateway, self.profile, self.purpose = gateway, profile, purpose
        self.session_id, self.label = session_id, label
        self.key_relay: KeyRelay | None = None
        # Hosts that a program tries by itself and can do without. Nobody is asked or told.
        self.optional_hosts: Collection[str] = ()
        self.is_closed = False
        self.reaches_public = False  # Any public host passes, whatever `sandbox.network` says.
        self.problem: str | None = None  # Why nothing at all can pass.
        self._profile_id = gateway.log.owner(profile)
        self._named = policy.named_entries(named)
        self._looking_up = asyncio.Semaphore(MAX_LOOK_UPS)
        self._whole = Watch()
        self._watches = [self._whole]
        self._grants: set[HostGrant] = set()  # Where there is no session to hold them.
        self._denials: dict[HostGrant, Answer] = {}

    def waited(self) -> float:
        return self._whole.waited()

    def notes(self, *, refusals_only: bool = False) -> list[str]:
        self._whole.note(None, self.problem)
        return self._whole.notes(refusals_only=refusals_only)

    @property
    def is_waiting(self) -> bool:
        return self._whole.is_waiting

    @contextmanager
    def watch(self, command: str) -> Iterator[Watch]:
        """A denial covers a program's retries, but the next command may ask again."""
        watch = Watch(command)
        watch.note(None, self.problem)
        self._denials = {}
        self._watches = [*self._watches, watch]
        try:
            yield watch
        finally:
            self._watches = [each for each in self._watches if each is not watch]

    def close(self) -> None:
        self.is_closed = True

    def note(self, target: Target | None, text: str | None, *, is_refusal: bool = False) -> None:
        for watch in self._watches:
            watch.note(target, text, is_refusal=is_refusal)

    def decide(self, target: Target, place: Place | None) -> Decision:
        """By the settings and grants as they stand now."""
        rules = self.rules()
        if rules is None:
            return Decision("refuse", "profile_off")
        decision = policy.decide(rules, target, place, self._approved(target))
        is_denied = decision.action == "ask" and self._needed(target, place) in self._denials
        return Decision("refuse", "denied") if is_denied else decision

    def names(self, target: Target) -> bool:
        return any(policy.matches(each, target) and not each.subdomains for each in self._named)

    def ports(self) -> list[int]:
        """Those that the settings write out."""
        entries = [*self._named, *policy.listed_entries(self.profile)]
        return [each.port for each in entries if each.port]

    async def admit(self, target: Target, *, is_http: bool) -> tuple[Route, Reason]:
        """Wait until the connection may pass. Raises `Refused`, or OSError if there is no route."""
        route = None
        if not policy.needs_look_up(target.host):
            route = outbound.find_route(self.gateway.shell, target, is_http=is_http)
        while True:
            place = route.place if route else None
            decision = self.decide(target, place)
            if decision.action != "pass" and target.host in self.optional_hosts:
                self.log(target, "unlisted", allowed=False)
                raise Refused(f"{target} is not listed.")
            if decision.action == "refuse":
                raise self.refuse(target, decision.reason, place)
            if decision.action == "ask":
                await self._wait_for_answer(target, place)
            elif route is None:
                route = await self._look_up(target, is_http=is_http)
            else:
                self.note(target, None)
                return route, decision.reason

    def log(self, target: Target, reason: Reason, *, allowed: bool = True) -> Visit:
        session_id = self.session_id
        if session_id is None and self.purpose == "model":
            session_id = current_session.get()
        visit = Visit(
            self.profile, self._profile_id, target, self.purpose, session_id, allowed, reason
        )
        self.gateway.log.record(visit)
        return visit

    def refuse(self, target: Target, reason: Reason, place: Place | None) -> Refused:
        self.log(target, reason, allowed=False)
        return Refused(self._explain(target, reason, place))

    def _explain(self, target: Target, reason: Reason, place: Place | None) -> str:
        text = policy.explain(reason, target, self.rules() or Rules(False), place)
        denial = self._denials.get(self._needed(target, place))
        if reason == "denied" and denial and denial.reason:
            text += f" They said: {denial.reason}"
        self.note(target, text, is_refusal=True)
        return text

    def rules(self) -> Rules | None:
        """None once the profile is turned off or deleted."""
        is_saved = self._profile_id is not None
        profile = self.gateway.profiles.find(self.profile.name) if is_saved else self.profile
        if profile is None or not profile.enabled:
            return None
        # Broken settings read as the defaults, which could be looser than what was meant.
        network = False if profile.error else profile.sandbox.network
        network = self.reaches_public or network
        return Rules(network, policy.listed_entries(profile), self._named, self.gateway.own_port)

    def _needed(self, target: Target, place: Place | None) -> HostGrant:
        """What to ask for. Research reads many hosts, so the web tools ask once for all of them."""
        is_local = place in ("private", "machine")
        any_page = self.purpose == "web" and not is_local
        return HostGrant(self.profile.name, None if any_page else target, is_local)

    def _approved(self, target: Target) -> Literal["public", "local"] | None:
        own = (HostGrant(self.profile.name, target, is_local) for is_local in (True, False))
        for grant in (*own, self._needed(target, None)):
            if grant in self._grants or (
                self.session_id and self.gateway.person.is_granted(self.session_id, grant)
            ):
                return "local" if grant.is_local else "public"
        return None

    async def _look_up(self, target: Target, *, is_http: bool) -> Route:
        shell = self.gateway.shell
        async with self._looking_up:
            return await asyncio.to_thread(outbound.find_route, shell, target, is_http=is_http)

    async def _wait_for_answer(self, target: Target, place: Place | None) -> None:
        question = self._join_question(target, place)
        watches = self._watches
        # Noted in advance, for a command that ends while its connection still waits.
        self._explain(target, "unanswered", place)
        if self.session_id and not question.waiting:
            question.release_run = self.gateway.person.hold_up(self.session_id)
        question.waiting += 1
        for watch in watches:
            watch.begin_wait(target)
        try:
            await asyncio.shield(question.answered)
        except asyncio.CancelledError:
            self.log(target, "unanswered", allowed=False)
            raise
        finally:
            question.waiting -= 1
            if not question.waiting:
                question.release_run()
            for watch in watches:
                watch.end_wait(target)

    def _join_question(self, target: Target, place: Place | None) -> OpenQuestion:
        grant = self._needed(target, place)
        questions, key = self.gateway.questions, (self.session_id or self, grant)
        if key not in questions:
            if sum(self in each.doors for each in questions.values()) >= MAX_QUESTIONS:
                raise self.refuse(target, "unanswered", place)

            async def settle() -> None:
                try:
                    await self._settle(questions[key], target, place)
                finally:
                    del questions[key]

            questions[key] = OpenQuestion(set())
            questions[key].answered = asyncio.create_task(settle())
        questions[key].doors.add(self)
        return questions[key]

    async def _settle(self, question: OpenQuestion, target: Target, place: Place | None) -> None:
        """Ask, and keep asking after a program has given up, so that its next try can pass."""
        grant = self._needed(target, place)
        asked = asyncio.create_task(self.gateway.person.ask(self._question(target, place)))
        try:
            while not (await asyncio.wait([asked], timeout=REVIEW_SECONDS))[0]:
                # A program that tries localhost has often meant a server of its own.
                was_passing_by = policy.is_localhost(target.host) and not question.waiting
                if was_passing_by or all(door.is_closed for door in question.doors):
                    return
                if self.decide(target, place).action != "ask":
                    return
        finally:
            asked.cancel()
        answer = asked.result()
        if answer.choice == "deny":
            for door in question.doors:
                door._denials[grant] = answer
        elif answer.choice == "session" or not await self._list(grant):
            self._grant(grant)

    def _grant(self, grant: HostGrant) -> None:
        if self.session_id:
            self.gateway.person.grant(self.session_id, grant)
        else:
            self._grants.add(grant)

    async def _list(self, grant: HostGrant) -> bool:
        """Add the host to the settings, unless that would allow more than the person was told."""
        if grant.target is None:  # A listed host would be open to commands too.
            return False
        with suppress(OSError):
            route = await self._look_up(grant.target, is_http=False)
            if route.place != "public" and not grant.is_local:
                return False
        try:
            await asyncio.to_thread(self.gateway.allow, grant.profile, str(grant.target))
        except HatstandError as error:
            log.warning("%s is allowed for one session only: %s", grant.target, error.message)
            return False
        return True

    def _question(self, target: Target, place: Place | None) -> Question:
        grant = self._needed(target, place)
        commands = [watch.command for watch in reversed(self._watches) if watch.command]
        return Question(
            profile=grant.profile,
            session_id=self.session_id,
            target=target,
            local=place if grant.is_local else None,
            purpose=self.purpose,
            asker="\n".join(commands) or self.label,
            any_page=grant.target is None,
        )
