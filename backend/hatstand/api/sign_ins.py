"""Devices, and tokens that are limited to one client."""

import time
from dataclasses import dataclass
from typing import Any, get_args

from marshmallow import Schema, ValidationError, fields, validate

from hatstand.access import sign_ins
from hatstand.access.callers import Caller
from hatstand.access.sign_ins import GuestRole, SignIn
from hatstand.api.blueprints import Blueprint
from hatstand.api.context import caller, services
from hatstand.api.roles import open_to
from hatstand.api.shapes import text

blueprint = Blueprint("sign_ins", __name__)

ROLE = validate.OneOf(get_args(GuestRole))
YEAR_3000 = 32_503_680_000


@dataclass(kw_only=True)
class ListedSignIn(SignIn):
    current: bool  # The device that asks.
    profiles: list[str]  # Those that a token opens.
    unconfirmed: list[str]  # Those that its client has gained since.


@dataclass
class SignInList:
    tokens: list[ListedSignIn]
    devices: list[ListedSignIn]


@dataclass(kw_only=True)
class IssuedToken(ListedSignIn):
    token: str


def _is_ahead(moment: float) -> None:
    if not time.time() < moment < YEAR_3000:
        raise ValidationError("Must be a time in the future, in Unix seconds.")


def _name(**options: Any) -> fields.String:
    def is_not_taken(name: str) -> None:
        if name.strip().casefold() in ("", Caller.name.casefold()):
            raise ValidationError("Must be a name other than Owner, which history keeps for you.")

    field = text(100, 1, **options)
    field.validators.append(is_not_taken)
    return field


class NewTokenSchema(Schema):
    name = _name(required=True)
    client = text(100, 1, required=True)
    role = fields.String(required=True, validate=ROLE)
    expires_at = fields.Float(allow_none=True, validate=_is_ahead)


class SignInChangesSchema(Schema):
    name = _name()
    role = fields.String(validate=ROLE)
    expires_at = fields.Float(allow_none=True, validate=_is_ahead)
    confirm_profiles = fields.Boolean()


def _listed(sign_in: SignIn) -> ListedSignIn:
    opened = list(services().access.profiles_of(sign_in))
    present = services().profiles.of_client(sign_in.client) if sign_in.client else []
    return ListedSignIn(
        **vars(sign_in),
        current=sign_in.id == caller().device_id,
        profiles=opened,
        unconfirmed=[name for name in present if name not in opened],
    )


@blueprint.get("/tokens")
@open_to("owner")
def list_sign_ins() -> SignInList:
    """Every limited token and signed-in browser, newest first."""
    found = [_listed(each) for each in sign_ins.everything(services().db.read())]
    tokens = [each for each in found if each.kind == "token"]
    return SignInList(tokens, [each for each in found if each.kind == "device"])


@blueprint.post("/tokens", status=201)
@open_to("owner")
@blueprint.arguments(NewTokenSchema)
def create_token(body: dict[str, Any]) -> IssuedToken:
    """A token for the client's present profiles. It is shown this once."""
    sign_in, token = services().access.add_token(**body | {"client": body["client"].lower()})
    return IssuedToken(**vars(_listed(sign_in)), token=token)


@blueprint.patch("/tokens/<sign_in_id>")
@open_to("owner")
@blueprint.arguments(SignInChangesSchema)
def change_sign_in(changes: dict[str, Any], sign_in_id: str) -> ListedSignIn:
    """Change a token or a device. `confirm_profiles` opens a token's `unconfirmed` profiles."""
    return _listed(services().access.change(sign_in_id, **changes))


@blueprint.delete("/tokens/<sign_in_id>")
@open_to("owner")
def revoke_sign_in(sign_in_id: str) -> None:
    """Revoke a device, or a token with its devices. Its streams, turns and jobs end."""
    with services().db.write():
        services().access.revoke(sign_in_id)
        services().runs.stop_guest(sign_in_id)
