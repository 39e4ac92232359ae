"""Profiles of two clients, and their guests."""

import yaml

from tests.support.client import Client
from tests.support.server import unique


def profiles_of_a_client(make_profile, prefix, count=2):
    """Each knows its client's name as `client`."""
    client = unique(prefix)
    made = [make_profile(unique(prefix), config={"client": client}) for _ in range(count)]
    for profile in made:
        profile.client = client
    return made


def assert_names_both(refusal, *profiles):
    status, error = refusal
    assert (status, error["code"]) == (409, "other_client"), error
    assert all(profile.client in error["message"] for profile in profiles)


def edit_by_hand(profile, **settings):
    file = profile.folder / "config.yaml"
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | settings))


class Invited(Client):
    def __init__(self, profile, role, name="Client's reviewer"):
        super().__init__(profile.server, profile.name)
        issued = profile.post("/tokens", name=name, client=profile.client, role=role)
        self.id, self.token = issued["id"], issued["token"]

    def request(self, method, path, /, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        return super().request(method, path, headers=headers, **options)
