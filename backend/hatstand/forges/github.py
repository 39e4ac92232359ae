"""GitHub, GitHub Enterprise Server and GitHub Enterprise Cloud, through the REST API."""

from dataclasses import replace
from typing import Any, ClassVar
from urllib.parse import urlsplit

from hatstand.forges.interface import (
    CheckState,
    Denied,
    Forge,
    Issue,
    MergeMethod,
    Pull,
    PullCheck,
    PullComment,
    PullReview,
    Verdict,
    link,
)

STATES: dict[str | None, CheckState] = {
    None: "pending",
    "pending": "pending",
    "success": "passed",
    "warning": "passed",
    "neutral": "skipped",
    "skipped": "skipped",
}


class GitHub(Forge):
    git_user = "x-access-token"
    lfs_hosts: ClassVar[tuple[str, ...]] = (
        "lfs.github.com",
        "github-cloud.s3.amazonaws.com",
        "github-cloud.githubusercontent.com",
    )
    log_hosts: ClassVar[tuple[str, ...]] = (
        "*.actions.githubusercontent.com:443",
        "*.blob.core.windows.net:443",
    )
    verdicts: ClassVar[dict[str, Verdict | None]] = {
        "APPROVED": "approved",
        "CHANGES_REQUESTED": "changes_requested",
        "DISMISSED": None,
    }

    @staticmethod
    def api_url(site: str) -> str:
        host = urlsplit(site).hostname or ""
        is_hosted = host == "github.com" or host.endswith(".ghe.com")
        return f"https://api.{host}" if is_hosted else f"{site}/api/v3"

    @property
    def repo(self) -> str:
        return f"/repos/{self.project}"

    def user(self) -> str:
        return str(self.rest.get("/user")["login"])

    def issue(self, number: int) -> Issue:
        return _issue(self.rest.get(f"{self.repo}/issues/{number}"))

    def labelled(self, label: str) -> list[Issue]:
        # Pull requests are listed as issues too, and Gitea ignores a label that it does not know.
        return [
            _issue(each)
            for each in self.rest.pages(f"{self.repo}/issues", state="open", labels=label)
            if not each.get("pull_request")
            and label.casefold() in (found["name"].casefold() for found in each["labels"])
        ]

    def find_pull(self, branch: str, base: str) -> int | None:
        head = f"{self.project.partition('/')[0]}:{branch}"
        for each in self.rest.pages(f"{self.repo}/pulls", state="open", head=head):
            source = (each["head"].get("repo") or {}).get("full_name", "")
            ends = each["head"]["ref"], each["base"]["ref"]
            if source.lower() == self.project.lower() and ends == (branch, base):
                return int(each["number"])
        return None

    def open_pull(self, branch: str, base: str, title: str, text: str, draft: bool) -> int:
        fields = {"head": branch, "base": base, "title": title, "body": text, "draft": draft}
        return int(self.rest.send("POST", f"{self.repo}/pulls", **fields)["number"])

    def pull(self, number: int) -> Pull:
        found = self.rest.get(f"{self.repo}/pulls/{number}")
        pull = Pull(
            number=number,
            url=link(found["html_url"]),
            title=found["title"],
            state="merged" if found["merged"] else "open" if found["state"] == "open" else "closed",
            draft=bool(found.get("draft")),
            head=found["head"]["sha"],
            mergeable=found["mergeable"],
        )
        if pull.state != "open":
            return pull
        listed = self.rest.pages(f"{self.repo}/pulls/{number}/reviews")
        reviews = [each for each in listed if each["state"] != "PENDING"]
        latest = {
            login(each): None if each.get("dismissed") else self.verdicts[each["state"]]
            for each in reviews
            if each["state"] in self.verdicts
        }
        general = self.rest.pages(f"{self.repo}/issues/{number}/comments")
        return replace(
            pull,
            checks=self.checks(pull.head),
            reviews=[PullReview(author, verdict) for author, verdict in latest.items() if verdict],
            comments=[
                *(comment("review", each) for each in reviews if each["body"]),
                *self.line_comments(number, reviews),
                *(comment("comment", each) for each in general),
            ],
        )

    def statuses(self, head: str, state_field: str) -> list[PullCheck]:
        return [
            PullCheck(
                each["context"],
                STATES.get(each[state_field], "failed"),
                each["description"] or "",
                link(each["target_url"]),
            )
            for each in self.rest.pages(f"{self.repo}/commits/{head}/status", "statuses")
        ]

    def checks(self, head: str) -> list[PullCheck]:
        checks = []
        try:
            checks += self.statuses(head, "state")
            checks += [
                PullCheck(
                    each["name"],
                    STATES.get(each["conclusion"], "failed"),
                    each["output"]["title"] or "",
                    link(each["html_url"]),
                    str(each["id"]),
                )
                for each in self.rest.pages(f"{self.repo}/commits/{head}/check-runs", "check_runs")
            ]
        except Denied:  # Reading them is a permission of its own. They must not look passed.
            checks.append(PullCheck("Other checks", "pending", "The token may not read them."))
        return checks

    def line_comments(self, number: int, reviews: list[Any]) -> list[PullComment]:
        return [
            comment(
                "line",
                each,
                path=each["path"],
                line=each.get("line"),
                thread=str(each.get("in_reply_to_id") or each["id"]),
            )
            for each in self.rest.pages(f"{self.repo}/pulls/{number}/comments")
        ]

    def output(self, check: PullCheck) -> str:
        if check.job is None:
            return ""
        run = self.rest.get(f"{self.repo}/check-runs/{check.job}")
        parts = [run["output"]["summary"], run["output"]["text"]]
        if run["output"]["annotations_count"]:
            notes = self.rest.pages(f"{self.repo}/check-runs/{check.job}/annotations")
            parts += [f"{each['path']}:{each['start_line']}: {each['message']}" for each in notes]
        if (run.get("app") or {}).get("slug") == "github-actions":  # Its job has the same id.
            parts.append(self.rest.log(f"{self.repo}/actions/jobs/{check.job}/logs"))
        return "\n".join(filter(None, parts))

    def reply(self, number: int, comment: PullComment, text: str) -> str:
        if comment.thread:
            path = f"{self.repo}/pulls/{number}/comments/{comment.thread}/replies"
            return f"line-{self.rest.send('POST', path, body=text)['id']}"
        quoted = "".join(f"> {line}\n" for line in comment.text.splitlines()[:5])
        path = f"{self.repo}/issues/{number}/comments"
        posted = self.rest.send("POST", path, body=f"{quoted}\n{text}")
        return f"comment-{posted['id']}"

    def merge(self, number: int, head: str, method: MergeMethod) -> None:
        self.rest.send("PUT", f"{self.repo}/pulls/{number}/merge", sha=head, merge_method=method)


def login(posted: Any) -> str:
    """A deleted account leaves no user."""
    return str((posted["user"] or {}).get("login", "ghost"))


def comment(kind: str, posted: Any, **place: Any) -> PullComment:
    """Each kind of comment is numbered by itself."""
    text, url = posted["body"] or "", link(posted["html_url"])
    return PullComment(f"{kind}-{posted['id']}", login(posted), text, url, **place)


def _issue(found: Any) -> Issue:
    return Issue(found["number"], found["title"], found["body"] or "", login(found))
