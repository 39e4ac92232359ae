"""What Hatstand asks of a forge. The text in these records comes from whoever may post there."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal

from hatstand.errors import Conflict, NotReady

if TYPE_CHECKING:
    from hatstand.forges.rest import Rest

CheckState = Literal["pending", "passed", "failed", "skipped"]
Verdict = Literal["approved", "changes_requested"]
MergeMethod = Literal["merge", "squash", "rebase"]


class ForgeFailed(Conflict):
    code = "forge_failed"


class Denied(ForgeFailed):
    """It does not exist, or the token may not see it. Forges often do not say which."""


class RateLimited(ForgeFailed):
    code = "rate_limited"

    def __init__(self, message: str, until: float) -> None:
        super().__init__(message)
        self.until = until


class TokenRefused(NotReady):
    def __init__(self, site: str, profile: str) -> None:
        super().__init__(
            f"{site} refused the token of {profile}. It may have expired or been revoked: "
            "enter a new one under Settings, Forge.",
            "forge.token",
        )


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    text: str
    author: str


@dataclass(frozen=True)
class PullCheck:
    name: str
    state: CheckState
    summary: str = ""
    url: str | None = None
    job: str | None = None  # Where the forge keeps its output, if it does.


@dataclass(frozen=True)
class PullReview:
    author: str
    verdict: Verdict


@dataclass(frozen=True)
class PullComment:
    id: str
    author: str
    text: str
    url: str | None = None
    path: str | None = None
    line: int | None = None
    thread: str | None = None  # Where a reply goes, if the forge has threads.


@dataclass(frozen=True, kw_only=True)
class Pull:
    """A pull request, which GitLab calls a merge request."""

    number: int
    url: str | None
    title: str
    state: Literal["open", "merged", "closed"]
    draft: bool
    head: str
    mergeable: bool | None  # None while the forge works it out.
    checks: list[PullCheck] = field(default_factory=list)
    reviews: list[PullReview] = field(default_factory=list)  # Each reviewer's latest verdict.
    comments: list[PullComment] = field(default_factory=list)  # Without those known as resolved.


class Forge(ABC):
    """One project on one forge."""

    git_user: ClassVar[str]  # Goes with the token as git's password.
    issues_path: ClassVar[str] = "issues"  # In a web address, between project and number.
    log_hosts: ClassVar[tuple[str, ...]] = ()  # Where it sends a client for a job's log.
    lfs_hosts: ClassVar[tuple[str, ...]] = ()  # And for Git LFS content.

    def __init__(self, rest: "Rest", project: str) -> None:
        self.rest, self.project = rest, project

    @staticmethod
    @abstractmethod
    def api_url(site: str) -> str: ...

    @abstractmethod
    def user(self) -> str:
        """Whose token it is."""

    @abstractmethod
    def issue(self, number: int) -> Issue: ...

    @abstractmethod
    def labelled(self, label: str) -> list[Issue]:
        """The open issues with this label."""

    @abstractmethod
    def find_pull(self, branch: str, base: str) -> int | None:
        """The number of the branch's open pull request."""

    @abstractmethod
    def open_pull(self, branch: str, base: str, title: str, text: str, draft: bool) -> int: ...

    @abstractmethod
    def pull(self, number: int) -> Pull:
        """Checks, reviews and comments are read only while it is open."""

    def output(self, check: PullCheck) -> str:
        """The end of what a check printed, where the forge gives it out."""
        return ""

    @abstractmethod
    def reply(self, number: int, comment: PullComment, text: str) -> str:
        """Returns the new comment's id."""

    @abstractmethod
    def merge(self, number: int, head: str, method: MergeMethod) -> None:
        """Refused unless its branch is still at `head`."""


def link(url: str | None) -> str | None:
    """Whoever reports a check chooses its link, so only a web address is kept."""
    return url if url and url.lower().startswith(("https://", "http://")) else None
