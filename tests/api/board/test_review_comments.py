import pytest

from tests.support.board import Repository, make_task, step
from tests.support.server import unique

BEFORE = "".join(f"line {number}\n" for number in range(1, 21))


def reviewed(profile, repository):
    repository.commit({"code.txt": BEFORE})
    task = make_task(profile, step("Work"), repository=str(repository.path))
    task.add(profile)
    task.worktree, task.comments = Repository(task["worktree"]), f"{task.path}/review-comments"
    task.worktree.commit({"code.txt": BEFORE.replace("line 10\n", "tenth\n")})
    return task


@pytest.fixture
def task(a, repository):
    return reviewed(a, repository)


def places(task):
    found = task.client.get(task.comments)["comments"]
    return [(each["path"], each["line"], each["changed"]) for each in found]


def test_comments_follow_their_lines_and_go_to_the_agent_once(a, task):
    a.post(task.comments, path="code.txt", line=10, text="Why a word?")
    a.post(task.comments, path="code.txt", line=10, side="old", text="Keep this.")
    settled = a.post(task.comments, path="code.txt", line=9, text="Never mind.")
    a.patch(f"{task.comments}/{settled['id']}", resolved=True)

    moved = "a header\nof two lines\n" + BEFORE.replace("line 10\n", "  tenth\n")
    task.worktree.commit({"code.txt": None, "renamed.txt": moved})
    assert places(task)[:2] == [("renamed.txt", 12, False), ("renamed.txt", 10, False)]
    a.finished(a.post(f"{task.comments}/send")["id"])
    [message] = task.prompts()
    assert "**renamed.txt**, line 12:\n\n```text\ntenth\n```\n\nWhy a word?" in message
    assert "removed line 10" in message
    assert "Never mind" not in message
    assert a.refusal("POST", f"{task.comments}/send")[0] == 409

    task.worktree.commit({"renamed.txt": moved.replace("tenth", "10th")})
    assert places(task)[0] == ("renamed.txt", 12, True)
    task.worktree.commit({"renamed.txt": None, "code.txt": BEFORE})
    assert places(task)[0] == ("code.txt", None, True)


def test_a_comment_lands_on_the_line_that_its_author_saw(a, task):
    task.worktree.commit({"code.txt": "new\n" + BEFORE.replace("line 10\n", "tenth\n")})
    place = {"path": "code.txt", "line": 10, "text": "Here."}
    assert a.post(task.comments, **place, quote="tenth")["line"] == 11
    assert a.refusal("POST", task.comments, **place, quote="gone")[0] == 409
    for wrong in ({"line": 500}, {"path": "../outside"}, {"text": " "}):
        assert a.refusal("POST", task.comments, **place | wrong)[0] == 422


def test_a_guest_who_reviews_may_comment_but_not_send(make_profile, repository):
    owner = make_profile(config={"client": (client := unique("acme"))})
    task = reviewed(owner, repository)
    owners = owner.post(task.comments, path="code.txt", line=10, text="Mine.")

    def as_guest(role):
        token = owner.post("/tokens", name=f"Guest {role}", client=client, role=role)["token"]
        headers = {"Authorization": f"Bearer {token}"}
        return lambda method, path, /, **body: owner.request(method, path, headers, json=body)

    reviewer, viewer = as_guest("review"), as_guest("view")
    place = {"path": "code.txt", "line": 10, "text": "Theirs."}
    assert viewer("POST", task.comments, **place).status_code == 403
    theirs = reviewer("POST", task.comments, **place).json()
    assert (theirs["author"], theirs["own"]) == ("Guest review", True)
    assert reviewer("POST", f"{task.comments}/send").status_code == 403
    assert reviewer("PATCH", f"{task.comments}/{owners['id']}", text="Changed").status_code == 403
    assert reviewer("DELETE", f"{task.comments}/{owners['id']}").status_code == 403
    assert reviewer("DELETE", f"{task.comments}/{theirs['id']}").status_code == 204


def test_a_file_that_git_no_longer_tracks_takes_comments(a, task):
    task.worktree.git("rm", "--cached", "code.txt")
    a.post(task.comments, path="code.txt", line=1, text="Why is it untracked?")
    assert places(task) == [("code.txt", 1, False)]
