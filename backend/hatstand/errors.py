"""Failures that a person can act on. The API and the command line show them as they are."""

from collections.abc import Mapping


class HatstandError(Exception):
    """`field` is the setting or input at fault. `fields` names several, each with its faults."""

    status = 400
    code = "malformed"

    def __init__(
        self,
        message: str,
        field: str | None = None,
        *,
        fields: Mapping[str, list[str]] | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.fields = {field: [message]} if field else fields
        self.field = next(iter(self.fields or ()), None)


class Unauthorized(HatstandError):
    status = 401
    code = "unauthorized"


class Forbidden(HatstandError):
    status = 403
    code = "forbidden"


class NotFound(HatstandError):
    status = 404
    code = "not_found"


class Conflict(HatstandError):
    status = 409
    code = "conflict"


class NotReady(Conflict):
    """Something cannot run until `field`, a setting, is put right."""

    code = "not_ready"


class Unconfirmed(Conflict):
    """A step that is taken only once the person has said yes to `question`."""

    code = "unconfirmed"

    def __init__(self, question: str, message: str, field: str | None = None) -> None:
        super().__init__(message, field)
        self.question = question


class TooLarge(HatstandError):
    status = 413
    code = "too_large"


class Invalid(HatstandError):
    status = 422
    code = "invalid"


class StorageFailed(HatstandError):
    """The disk is full or read-only. Nothing of the failed write was kept."""

    status = 507
    code = "storage_failed"
