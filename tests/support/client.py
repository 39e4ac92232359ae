"""A user of the HTTP API."""

import json
from dataclasses import dataclass

import requests

from tests.support.waiting import until

ENDED = ("completed", "failed", "cancelled", "interrupted")


@dataclass
class Event:
    id: str
    name: str
    data: dict


class EventStream:
    def __init__(self, response):
        assert response.status_code == 200, response.text
        self.response = response
        self._lines = response.iter_lines(chunk_size=None)

    def __iter__(self):
        fields = {}
        for line in self._lines:
            name, _, value = line.decode().partition(": ")
            fields[name] = value
            if name == "data":
                yield Event(fields["id"], fields["event"], json.loads(value))

    def until(self, name, /, **expected):
        """Every event up to and including the first of this name with these values."""
        seen = []
        for event in self:
            seen.append(event)
            if event.name == name and expected.items() <= event.data.items():
                return seen
        raise AssertionError(f"The stream ended before {name} {expected}: {seen}")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.response.close()


def _id(thing):
    return thing["id"] if isinstance(thing, dict) else thing


class Client:
    """`get`, `post` and the like insist on success and return JSON; `request` returns anything."""

    def __init__(self, server, name=None):
        self.server, self.name = server, name
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.mount("http://", requests.adapters.HTTPAdapter(pool_maxsize=300))

    def request(self, method, path, /, headers=None, timeout=60, **options):
        own = {"Authorization": f"Bearer {self.server.token}", "X-Hatstand-Profile": self.name}
        url = f"{self.server.url}/api{path}"
        return self.http.request(
            method, url, headers=own | (headers or {}), timeout=timeout, **options
        )

    def _json(self, method, path, **options):
        response = self.request(method, path, **options)
        assert response.ok, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def get(self, path, /, **query):
        return self._json("GET", path, params=query)

    def delete(self, path, /, **query):
        return self._json("DELETE", path, params=query)

    def post(self, path, /, **body):
        return self._json("POST", path, json=body)

    def patch(self, path, /, **body):
        return self._json("PATCH", path, json=body)

    def put(self, path, /, **body):
        return self._json("PUT", path, json=body)

    def refusal(self, method, path, /, **body):
        """The status and error of a request that must fail."""
        response = self.request(method, path, json=body if method != "GET" else None)
        assert not response.ok, response.text
        return response.status_code, response.json()["error"]

    def new_session(self, **body):
        return self.post("/sessions", **body)

    def send(self, session, text, **body):
        """Send without waiting. Returns the run's id."""
        return self.post(f"/sessions/{_id(session)}/messages", text=text, **body)["run_id"]

    def ask(self, session, text, **body):
        """Send and wait. Returns {run, message}."""
        return self.post(f"/sessions/{_id(session)}/messages?wait=true", text=text, **body)

    def messages(self, session, **query):
        return self.get(f"/sessions/{_id(session)}/messages", **query)["messages"]

    def finished(self, run_id):
        """Wait for a run to end, and return it."""
        until(lambda: self.get(f"/runs/{run_id}")["status"] in ENDED, what="the run to end")
        return self.get(f"/runs/{run_id}")

    def inbox(self, session, kind=None):
        items = self.get("/inbox", session_id=_id(session))["items"]
        return [item for item in items if kind in (None, item["kind"])]

    def approval(self, session):
        """Wait for this session to ask for an approval, and return the inbox item."""
        return until(lambda: self.inbox(session, "approval"), what="an approval")[0]

    def events(self, session=None, last_event_id=None, **query):
        return EventStream(
            self.request(
                "GET",
                "/events",
                params={"session": _id(session), **query},
                headers={"Last-Event-ID": last_event_id},
                stream=True,
            )
        )
