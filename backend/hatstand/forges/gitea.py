"""Gitea and Forgejo. Their API follows GitHub's, so this is only what differs."""

import time
from typing import Any, ClassVar

from hatstand.forges.github import GitHub, comment
from hatstand.forges.interface import ForgeFailed, MergeMethod, PullCheck, PullComment, Verdict

MERGE_TRIES = 15


class Gitea(GitHub):
    log_hosts = lfs_hosts = ()
    verdicts: ClassVar[dict[str, Verdict | None]] = {
        "APPROVED": "approved",
        "REQUEST_CHANGES": "changes_requested",
    }

    @staticmethod
    def api_url(site: str) -> str:
        return f"{site}/api/v1"

    def open_pull(self, branch: str, base: str, title: str, text: str, draft: bool) -> int:
        return super().open_pull(branch, base, f"WIP: {title}" if draft else title, text, draft)

    def checks(self, head: str) -> list[PullCheck]:
        return self.statuses(head, "status")

    def line_comments(self, number: int, reviews: list[Any]) -> list[PullComment]:
        found = [
            each
            for review in reviews
            if review["comments_count"]
            for each in self.rest.get(f"{self.repo}/pulls/{number}/reviews/{review['id']}/comments")
        ]

        def place(each: Any) -> tuple[str, int, int]:
            return each["path"], each["position"], each["original_position"]

        # Only a conversation's first comment says that it is resolved.
        resolved = {place(each) for each in found if each["resolver"]}
        return [
            comment("line", each, path=each["path"], line=each["position"] or None)
            for each in found
            if place(each) not in resolved
        ]

    def merge(self, number: int, head: str, method: MergeMethod) -> None:
        """For a moment after a push, Gitea is still checking for conflicts and refuses."""
        path = f"{self.repo}/pulls/{number}/merge"
        for tries_left in reversed(range(MERGE_TRIES)):
            try:
                self.rest.send("POST", path, Do=method, head_commit_id=head)
                return
            except ForgeFailed as error:
                if not (tries_left and "try again later" in error.message):
                    raise
            time.sleep(1)
