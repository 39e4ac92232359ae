"""Uploads and downloads Git LFS content, by the batch API in git-lfs's `docs/api`.

git-lfs itself would connect to whichever address the forge names. Here each request passes the
gateway, and the token goes only to the forge.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from io import BufferedReader
from itertools import takewhile
from typing import Any, BinaryIO, cast

import httpx2

from hatstand.errors import HatstandError
from hatstand.forges.interface import ForgeFailed, TokenRefused
from hatstand.gateway.clients import Transport
from hatstand.gateway.doors import Door
from hatstand.gateway.policy import target_of
from hatstand.storage.database import new_id
from hatstand.workspace import files
from hatstand.workspace.boundary import Boundary

TIMEOUT_SECONDS = 120
AT_ONCE = 100
JSON = dict.fromkeys(("Accept", "Content-Type"), "application/vnd.git-lfs+json")
Action = dict[str, Any]  # An `href`, and maybe the `header` to send with it.


class LargeFiles:
    def __init__(self, door: Door, url: str, authorization: str, store: Boundary) -> None:
        """`store` is the repository's .git. An agent can write there, so no link is followed."""
        self._door, self._url, self._store = door, url, store
        self._signed = {"Authorization": authorization}
        self._client = httpx2.Client(
            transport=Transport(door),
            trust_env=False,
            timeout=TIMEOUT_SECONDS,
            headers={"User-Agent": "Hatstand"},
        )

    def close(self) -> None:
        self._client.close()

    def upload(self, sizes: Mapping[str, int], branch: str) -> None:
        """`sizes` is by each content's id. The forge says which of them it lacks."""
        for oid, actions in self._batch("upload", sizes, branch):
            if "upload" in actions:
                with self._checked(oid) as content:
                    headers = {"Content-Type": "application/octet-stream"}
                    self._call("PUT", actions["upload"], headers, content=content)
            if "verify" in actions:
                self._call("POST", actions["verify"], JSON, json={"oid": oid, "size": sizes[oid]})

    def download(self, sizes: Mapping[str, int], branch: str) -> None:
        """Those that the repository lacks."""
        root = self._store.root
        lacking = {oid: size for oid, size in sizes.items() if not (root / _name(oid)).exists()}
        for oid, actions in self._batch("download", lacking, branch):
            with self._send("GET", actions["download"], {}) as response:
                self._save(oid, lacking[oid], response.iter_bytes())

    def _batch(
        self, operation: str, sizes: Mapping[str, int], branch: str
    ) -> Iterator[tuple[str, dict[str, Action]]]:
        objects = [{"oid": oid, "size": size} for oid, size in sizes.items()]
        asking = {"operation": operation, "ref": {"name": f"refs/heads/{branch}"}}
        place = {"href": f"{self._url}/info/lfs/objects/batch"}
        for start in range(0, len(objects), AT_ONCE):
            body = asking | {"objects": objects[start : start + AT_ONCE]}
            for each in self._call("POST", place, JSON, json=body).json()["objects"]:
                if error := each.get("error"):
                    reason = self._door.profile.mask(str(error.get("message")))[:300]
                    raise ForgeFailed(f"The forge could not {operation} a Git LFS file: {reason}")
                if each["oid"] in sizes:
                    yield each["oid"], each.get("actions") or {}

    @contextmanager
    def _checked(self, oid: str) -> Iterator[BinaryIO]:
        lacks = ForgeFailed(
            f"Neither the forge nor your clone has the Git LFS content {oid[:12]}, which a commit "
            "points to. Nothing was pushed. Add that file again, or run `git lfs fetch --all`."
        )
        try:
            content = files.open_file(self._store, _name(oid))
        except HatstandError:
            raise lacks from None
        with content:
            if hashlib.file_digest(cast(BufferedReader, content), "sha256").hexdigest() != oid:
                raise lacks
            content.seek(0)
            yield content

    def _save(self, oid: str, size: int, chunks: Iterator[bytes]) -> None:
        target, draft, digest = self._store.root / _name(oid), new_id(), hashlib.sha256()
        with files.open_folder(self._store, target.parent, create=True) as folder:
            try:
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
                with os.fdopen(os.open(draft, flags, 0o644, dir_fd=folder), "wb") as file:
                    for chunk in takewhile(lambda _: file.tell() <= size, chunks):
                        digest.update(chunk)
                        file.write(chunk)
                if digest.hexdigest() != oid:
                    raise ForgeFailed(f"The Git LFS content {oid[:12]} arrived damaged.")
                os.replace(draft, oid, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)

    def _call(
        self, method: str, action: Action, headers: dict[str, str], **body: Any
    ) -> httpx2.Response:
        with self._send(method, action, headers, **body) as response:
            response.read()
            return response

    @contextmanager
    def _send(
        self, method: str, action: Action, headers: dict[str, str], **body: Any
    ) -> Iterator[httpx2.Response]:
        url, target = action["href"], target_of(action["href"])
        if target is None or self._door.decide(target, None).action != "pass":
            raise ForgeFailed(
                f"The forge keeps Git LFS content at {target}. To allow that, add it to "
                f"sandbox.hosts in the settings of {self._door.profile.name}."
            )
        is_forge = httpx2.URL(url).join("/") == httpx2.URL(self._url).join("/")
        sent = httpx2.Headers(headers | (self._signed if is_forge else {}))
        sent.update(action.get("header") or {})
        sent.pop("Transfer-Encoding", None)  # The length is known, and is sent.
        request = self._client.build_request(method, url, headers=sent, **body)
        with closing(self._client.send(request, stream=True)) as response:
            if response.is_success:
                yield response
            elif response.is_redirect and method == "GET" and "is_redirect" not in action:
                elsewhere = str(response.url.join(response.headers["location"]))
                with self._send(method, {"href": elsewhere, "is_redirect": True}, {}) as response:
                    yield response
            elif response.status_code == 401 and is_forge:
                raise TokenRefused(str(target), self._door.profile.name)
            else:
                raise ForgeFailed(
                    f"{target} refused a request for Git LFS (HTTP {response.status_code}). "
                    "Check that the project has LFS turned on, and room for it."
                )


@contextmanager
def large_files(door: Door, url: str, authorization: str, store: Boundary) -> Iterator[LargeFiles]:
    """`url` is the repository's. The door is closed afterwards."""
    try:
        with closing(LargeFiles(door, url, authorization, store)) as client:
            yield client
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
        cause = door.profile.mask(str(error)) or "it did not answer in time"
        raise ForgeFailed(f"Git LFS content could not be transferred: {cause}") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ForgeFailed("The forge did not answer as a Git LFS server does.") from error


def _name(oid: str) -> str:
    return f"lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"
