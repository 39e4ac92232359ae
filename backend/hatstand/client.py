"""How a command talks to the running server."""

import json
from collections.abc import Iterator
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import IO, Any
from urllib.parse import quote, urlsplit

from hatstand.errors import HatstandError


class Client:
    """Uses `http.client`, which never hands the token to a proxy or follows a redirect."""

    def __init__(self, url: str, token: str, profile: str | None = None) -> None:
        self.url = url
        self._headers = {"Authorization": f"Bearer {token}"}
        if profile:
            self._headers["X-Hatstand-Profile"] = quote(profile, errors="replace")

    def call(self, method: str, path: str, /, **body: object) -> Any:
        return json.loads(
            self.open(method, path, json.dumps(body) if body else None).read() or "{}"
        )

    def open(
        self,
        method: str,
        path: str,
        body: str | IO[bytes] | None = None,
        media_type: str = "application/json",
    ) -> HTTPResponse:
        connection = HTTPConnection(urlsplit(self.url).netloc, blocksize=2**16)
        try:
            headers = self._headers | {"Content-Type": media_type}
            connection.request(method, f"/api{path}", body, headers)
            response = connection.getresponse()
        except (OSError, HTTPException) as error:
            raise HatstandError(f"The server at {self.url} does not answer: {error}.") from None
        if response.status >= 300:
            raise HatstandError(json.load(response)["error"]["message"])
        return response

    def events(self, session_id: str, after: int) -> Iterator[tuple[str, Any]]:
        name = ""
        try:
            for line in self.open("GET", f"/events?session={quote(session_id)}&after={after}"):
                field, _, value = line.decode().partition(": ")
                if field == "event":
                    name = value.strip()
                elif field == "data":
                    yield name, json.loads(value)
        except (ConnectionError, HTTPException):
            pass
        raise HatstandError(f"The server at {self.url} went away.")
