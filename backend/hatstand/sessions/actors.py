"""The person whose request this thread is serving, so that history can name them."""

import threading
from dataclasses import dataclass


@dataclass(frozen=True)
class Actor:
    name: str
    token_id: str | None  # A guest's token.


class _Serving(threading.local):
    # Not a ContextVar, which would follow the request into the runs that it starts.
    actor: Actor | None = None


_serving = _Serving()


def serve(actor: Actor | None) -> None:
    _serving.actor = actor


def current() -> Actor | None:
    return _serving.actor


def name() -> str | None:
    return _serving.actor.name if _serving.actor else None


def token_id() -> str | None:
    return _serving.actor.token_id if _serving.actor else None


def is_guest() -> bool:
    return token_id() is not None
