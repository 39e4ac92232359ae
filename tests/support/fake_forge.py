"""A forge on loopback that speaks the REST API of GitHub or GitLab, as their documents give it.

Its repository is a real one, served by `git http-backend`. Lists come two items to a page.
"""

import base64
import json
import os
import re
import subprocess
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from tests.support.board import Repository
from tests.support.server import unique

PAGE = 2


@dataclass
class Pull:
    number: int
    branch: str
    base: str
    title: str
    text: str
    state: str = "open"
    head: str | None = None  # Once merged.
    comments: list = field(default_factory=list)
    verdicts: list = field(default_factory=list)  # (user, approves)

    def comment(self, text, path=None, line=None, thread=None):
        number = 100 + len(self.comments)
        self.comments.append(
            {"id": number, "body": text, "path": path, "line": line, "thread": thread or number}
        )
        return number


class FakeForge:
    """`checks` maps a name to (state, log), where the state is success, failure or running."""

    def __init__(self, folder, tls=None):
        self.folder, self.token = Path(folder), unique("forge-token-0123456789")
        self.issues, self.pulls, self.checks, self.seen = {}, [], {}, []
        self.is_limited = False
        self.large_files, self.storage_url = {}, None  # Git LFS content by id, and its host.
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.forge = self
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server.server_port}"
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.bare = self.folder / f"{self.project}.git"
        self.theirs = Repository(self.folder / "theirs")  # Where other people work.
        self.theirs.git("clone", "--bare", ".", self.bare)
        self.theirs.git("remote", "add", "origin", self.bare)
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()

    def settings(self):
        forge = {"type": self.kind, "url": self.url, "token": "${FORGE_TOKEN}"}
        return {"config": {"forge": forge}, "env": {"FORGE_TOKEN": self.token}}

    def clone(self, path):
        self.theirs.git("clone", self.bare, path)
        clone = Repository(path)
        clone.git("remote", "set-url", "origin", f"{self.url}/{self.project}.git")
        return clone

    def tip(self, branch):
        return self.theirs.git("ls-remote", "origin", f"refs/heads/{branch}").partition("\t")[0]

    def others_push(self, branch, files):
        self.theirs.git("fetch", "origin")
        start = branch if self.tip(branch) else "main"
        self.theirs.git("checkout", "--detach", f"origin/{start}")
        commit = self.theirs.commit(files)
        self.theirs.git("push", "origin", f"HEAD:refs/heads/{branch}")
        return commit

    def add_issue(self, title, text="", labels=()):
        number = len(self.issues) + 1
        self.issues[number] = {"title": title, "text": text, "labels": list(labels)}
        return f"{self.url}/{self.project}/{self.issues_path}/{number}"

    def open(self, branch, base, title, text):
        self.pulls.append(Pull(len(self.pulls) + 1, branch, base, title, text))
        return 201, self.pull(self.pulls[-1])

    def squash(self, pull):
        pull.head, pull.state = self.tip(pull.branch), "merged"
        self.theirs.git("fetch", "origin")
        self.theirs.git("checkout", "--detach", f"origin/{pull.base}")
        self.theirs.git("merge", "--squash", pull.head)
        self.theirs.git("commit", "-m", pull.title)
        self.theirs.git("push", "origin", f"HEAD:refs/heads/{pull.base}")

    def merge(self, pull, head):
        if head != self.tip(pull.branch):
            return 409, {"message": "Head branch was modified. Review and try the merge again."}
        self.squash(pull)
        return 200, {"merged": True}

    def batch(self, operation, objects, ref):
        """Git LFS's batch API. As on GitHub, the content can be on another host."""
        for each in objects:
            if (operation == "download") == (each["oid"] in self.large_files):
                href = f"{self.storage_url or self.url}/signed/{each['oid']}"
                each["actions"] = {operation: {"href": href}}
            elif operation == "download":
                each["error"] = {"code": 404, "message": "Object does not exist"}
        return {"objects": objects}

    def labelled(self, label):
        return [self.issue(n) for n, each in self.issues.items() if label in each["labels"]]


class FakeGitHub(FakeForge):
    kind, project, issues_path, api = "github", "acme/shop", "issues", "/api/v3"
    root = "/repos/acme/shop"

    def limit(self):
        headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 600)}
        return 403, {"message": "API rate limit exceeded for user ID 1."}, headers

    def next_page(self, url, page):
        return {"Link": f'<{url}>; rel="next"'}

    def issue(self, number):
        issue = self.issues[number]
        labels = [{"name": name} for name in issue["labels"]]
        fields = {"number": number, "title": issue["title"], "body": issue["text"] or None}
        return {**fields, "labels": labels, "user": {"login": "reporter"}}

    def pull(self, pull):
        head = {"ref": pull.branch, "sha": pull.head or self.tip(pull.branch)}
        return {
            "number": pull.number,
            "html_url": f"{self.url}/{self.project}/pull/{pull.number}",
            "title": pull.title,
            "state": "open" if pull.state == "open" else "closed",
            "merged": pull.state == "merged",
            "draft": False,
            "mergeable": True,
            "head": head | {"repo": {"full_name": self.project}},
            "base": {"ref": pull.base},
        }

    def posted(self, **fields):
        return {"user": {"login": "reviewer"}, "html_url": f"{self.url}/posted", **fields}

    def run(self, number):
        name, (state, _) = list(self.checks.items())[number]
        return {
            "id": number,
            "name": name,
            "status": "in_progress" if state == "running" else "completed",
            "conclusion": None if state == "running" else state,
            "html_url": f"{self.url}/runs/{number}",
            "output": {"title": None, "summary": None, "text": None, "annotations_count": 0},
            "app": {"slug": "github-actions"},
        }

    def answer(self, route, number, query, body):
        pull = self.pulls[number - 1] if re.search(r"pulls/N|issues/N/", route) else None
        match route:
            case "GET /user":
                return 200, {"login": "me"}
            case "GET /issues/N" if number in self.issues:
                return 200, self.issue(number)
            case "GET /issues":
                as_issue = {"number": 99, "pull_request": {"url": "…"}, "labels": []}
                return 200, [as_issue, *self.labelled(query["labels"])]
            case "GET /pulls":
                wanted = [p for p in self.pulls if f"acme:{p.branch}" == query["head"]]
                return 200, [self.pull(each) for each in wanted if each.state == query["state"]]
            case "POST /pulls":
                return self.open(body["head"], body["base"], body["title"], body["body"])
            case "GET /pulls/N":
                return 200, self.pull(pull)
            case "GET /pulls/N/reviews":
                states = {True: "APPROVED", False: "CHANGES_REQUESTED"}
                return 200, [
                    self.posted(id=n, user={"login": user}, state=states[approves], body="")
                    for n, (user, approves) in enumerate(pull.verdicts)
                ]
            case "GET /pulls/N/comments":
                return 200, [self.posted(**each) for each in pull.comments if each["path"]]
            case "GET /issues/N/comments":
                return 200, [self.posted(**each) for each in pull.comments if not each["path"]]
            case "POST /pulls/N/comments/N/replies":
                return 201, {"id": pull.comment(body["body"], "x", thread=query["numbers"][1])}
            case "GET /commits/N/status":
                return 200, {"state": "pending", "statuses": []}
            case "GET /commits/N/check-runs":
                return 200, {"check_runs": [self.run(n) for n in range(len(self.checks))]}
            case "GET /check-runs/N":
                return 200, self.run(number)
            case "GET /actions/jobs/N/logs":
                return 302, "", {"Location": f"{self.url}/storage/{number}"}
            case "PUT /pulls/N/merge":
                return self.merge(pull, body["sha"])
        return 404, {"message": "Not Found"}


class FakeGitLab(FakeForge):
    kind, project, issues_path, api = "gitlab", "acme/web/shop", "-/issues", "/api/v4"
    root = f"/projects/{quote(project, safe='')}"

    def limit(self):
        return 429, "Retry later\n", {"Retry-After": "600"}

    def next_page(self, url, page):
        return {"X-Next-Page": str(page)}

    def issue(self, number):
        issue = self.issues[number]
        fields = {"iid": number, "title": issue["title"], "description": issue["text"] or None}
        return {**fields, "labels": issue["labels"], "author": {"username": "reporter"}}

    def jobs(self):
        return [
            {
                "id": number,
                "name": name,
                "status": state.replace("failure", "failed"),
                "allow_failure": False,
                "web_url": f"{self.url}/jobs/{number}",
            }
            for number, (name, (state, _)) in enumerate(self.checks.items())
        ]

    def pull(self, pull):
        states = [job["status"] for job in self.jobs()]
        status = next((each for each in ("running", "failed", "success") if each in states), None)
        return {
            "iid": pull.number,
            "web_url": f"{self.url}/{self.project}/-/merge_requests/{pull.number}",
            "title": pull.title,
            "state": pull.state.replace("open", "opened"),
            "draft": False,
            "sha": pull.head or self.tip(pull.branch),
            "has_conflicts": False,
            "source_project_id": 1,
            "target_project_id": 1,
            "head_pipeline": status and {"id": 7, "status": status, "web_url": self.url},
        }

    def thread(self, comment):
        place = comment["path"] and {"new_path": comment["path"], "new_line": comment["line"]}
        note = {"id": comment["id"], "body": comment["body"], "position": place, "system": False}
        return {
            "id": f"{comment['thread']:040}",
            "notes": [note | {"author": {"username": "reviewer"}}],
        }

    def answer(self, route, number, query, body):
        pull = self.pulls[number - 1] if "merge_requests/N" in route else None
        verdicts = dict(pull.verdicts) if pull else {}
        match route:
            case "GET /user":
                return 200, {"username": "me"}
            case "GET /issues/N" if number in self.issues:
                return 200, self.issue(number)
            case "GET /issues":
                return 200, self.labelled(query["labels"])
            case "GET /merge_requests":
                wanted = [self.pull(p) for p in self.pulls if p.branch == query["source_branch"]]
                return 200, [each for each in wanted if each["state"] == query["state"]]
            case "POST /merge_requests":
                ends = body["source_branch"], body["target_branch"]
                return self.open(*ends, body["title"], body["description"])
            case "GET /merge_requests/N":
                return 200, self.pull(pull)
            case "GET /merge_requests/N/approvals":
                users = [{"user": {"username": user}} for user in verdicts if verdicts[user]]
                return 200, {"approved_by": users}
            case "GET /merge_requests/N/reviewers":
                states = {True: "approved", False: "requested_changes"}
                return 200, [
                    {"user": {"username": u}, "state": states[verdicts[u]]} for u in verdicts
                ]
            case "GET /merge_requests/N/discussions":
                system = {"id": "0", "notes": [{"id": 1, "body": "added 1 commit", "system": True}]}
                return 200, [system, *map(self.thread, pull.comments)]
            case "POST /merge_requests/N/discussions/N/notes":
                return 201, {"id": pull.comment(body["body"], thread=query["numbers"][1])}
            case "GET /pipelines/N/jobs":
                return 200, self.jobs()
            case "GET /jobs/N/trace":
                return 200, list(self.checks.values())[number][1]
            case "PUT /merge_requests/N/merge":
                return self.merge(pull, body["sha"])
        return 404, {"message": "404 Not found"}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def serve(self):
        forge, url = self.server.forge, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        scheme, _, given = self.headers.get("Authorization", "").partition(" ")
        given = base64.b64decode(given).decode().partition(":")[2] if scheme == "Basic" else given
        forge.seen.append((url.path, given))
        if url.path.startswith("/storage/"):
            self.reply(200, list(forge.checks.values())[int(url.path.split("/")[2])][1])
        elif url.path.startswith("/signed/") and self.command == "PUT":
            forge.large_files[url.path.split("/")[2]] = body
            self.reply(200, "")
        elif url.path.startswith("/signed/"):
            self.reply(200, forge.large_files[url.path.split("/")[2]])
        elif given != forge.token:
            self.reply(401, {"message": "Bad credentials"}, {"WWW-Authenticate": "Basic realm=x"})
        elif url.path.endswith("/info/lfs/objects/batch"):
            self.reply(200, forge.batch(**json.loads(body)))
        elif not url.path.startswith(forge.api):
            self.serve_git(url, body)
        elif forge.is_limited:
            self.reply(*forge.limit())
        else:
            self.serve_api(forge, url, json.loads(body or "{}"))

    do_GET = do_POST = do_PUT = serve

    def serve_api(self, forge, url, body):
        path = url.path.removeprefix(forge.api).removeprefix(forge.root)
        numbers = [int(each) for each in re.findall(r"/(\d+)(?=/|$)", path)]
        route = f"{self.command} {re.sub(r'/([0-9a-f]{40}|[0-9]+)(?=/|$)', '/N', path)}"
        query = dict(parse_qsl(url.query))
        given = query | {"numbers": numbers}
        status, found, *headers = forge.answer(route, (numbers or [0])[0], given, body)
        items = found.get("check_runs") if isinstance(found, dict) else found
        if isinstance(items, list):
            page = int(query.get("page", 1))
            if len(items) > page * PAGE:
                following = f"{forge.url}{url.path}?{urlencode(query | {'page': page + 1})}"
                headers = [forge.next_page(following, page + 1)]
            items[:] = items[(page - 1) * PAGE : page * PAGE]
        self.reply(status, found, *headers)

    def serve_git(self, url, body):
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.forge.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "me",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=variables, capture_output=True
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.reply(int(headers.pop("Status", "200")[:3]), content, headers)

    def reply(self, status, content, headers=None):
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
