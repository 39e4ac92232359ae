"""Every failure leaves in one shape."""

import errno
import logging
from collections.abc import Iterator, Mapping
from typing import Any

from flask import Flask, Response, g, jsonify, request
from marshmallow import fields
from werkzeug.exceptions import HTTPException

from hatstand.api.reply_schemas import Reply
from hatstand.errors import HatstandError, Invalid, StorageFailed, TooLarge, Unconfirmed
from hatstand.field_names import in_words
from hatstand.profiles.clients import OtherClient

log = logging.getLogger(__name__)

CODES = {400: "malformed", 404: "not_found", 415: "unsupported_media_type"}
STORAGE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EPERM)


class ErrorDetailSchema(Reply):
    code = fields.String(required=True)
    message = fields.String(required=True)
    by_field = fields.Dict(fields.String(), fields.List(fields.String()), data_key="fields")
    question = fields.String()  # With the code `unconfirmed`: what to pass as `?confirm=`.


class ErrorSchema(Reply):
    error = fields.Nested(ErrorDetailSchema, required=True)


def install(app: Flask) -> None:
    app.register_error_handler(HatstandError, _known)
    app.register_error_handler(HTTPException, _http)
    app.register_error_handler(Exception, _unexpected)


def _reply(status: int, code: str, message: str, at_fault: object = None, **more: str) -> Response:
    detail = {"code": code, "message": message.encode(errors="replace").decode(), **more}
    response = jsonify(error=detail | ({"fields": at_fault} if at_fault else {}))
    response.status_code = status
    return response


def _known(error: HatstandError) -> Response:
    if isinstance(error, OtherClient) and g.caller.is_guest:
        return _reply(error.status, error.code, error.discreet)
    asked = {"question": error.question} if isinstance(error, Unconfirmed) else {}
    return _reply(error.status, error.code, error.message, error.fields, **asked)


def _http(error: HTTPException) -> Response:
    status = error.code or 500
    by_location = getattr(error, "data", {}).get("messages", {})
    if status == 422:
        at_fault = dict(pair for found in by_location.values() for pair in _flatten(found, ()))
        said = [f"{in_words(name)}: {' '.join(why)}" for name, why in list(at_fault.items())[:5]]
        return _reply(status, Invalid.code, " ".join(said), at_fault)
    if status == 413:
        limit = (request.max_content_length or 0) / 2**20
        return _known(TooLarge(f"The request is larger than this route's limit of {limit:g} MiB."))
    message = error.description or error.name
    response = _reply(status, CODES.get(status, error.name.lower().replace(" ", "_")), message)
    response.headers.extend(pair for pair in error.get_headers() if pair[0] != "Content-Type")
    return response


def _unexpected(error: Exception) -> Response:
    if isinstance(error, OSError) and error.errno in STORAGE_FAULTS:
        place = error.filename or "its data folder"
        cause = f"Hatstand cannot use {place}: {error.strerror}. Put that right and try again."
        return _known(StorageFailed(cause))
    if isinstance(error, OSError) and error.errno == errno.ENAMETOOLONG:
        return _known(Invalid("That path, or a name in it, is too long for the file system."))
    log.error("%s %s failed", request.method, request.path, exc_info=error)
    return _reply(500, "internal", "Hatstand hit a fault of its own. The server's log has details.")


def _flatten(found: Any, path: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    """Nested validation messages, under names such as `steps.0.name`."""
    if isinstance(found, Mapping):
        for key, inner in found.items():
            yield from _flatten(inner, path if key == "_schema" else (*path, str(key)))
    else:
        yield ".".join(path) or "body", [str(message) for message in found]
