from unittest.mock import Mock

import pytest

from hatstand.profiles.store import ProfileStore
from hatstand.workspace.territory import Territory


@pytest.mark.parametrize(
    ("used", "hidden"),
    [
        ([("~/code/shop", "other")], True),
        ([("/no\0where/x", "other"), ("", "other"), ("~/code/x/../shop/", "other")], True),
        ([("~/code/shop", "other"), ("~/code/shop", "default")], False),
        ([("~/code/shop", "deleted")], False),
        ([("~/code", "other"), ("~", "other"), ("/", "other")], False),
    ],
)
def test_which_folders_of_sessions_are_anothers(tmp_path, monkeypatch, used, hidden):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "data/profiles/other").mkdir(parents=True)
    profiles = ProfileStore(tmp_path / "data", {}, Mock())
    territory = Territory(profiles, lambda: used)
    boundary = territory.boundary(profiles.get("default"), tmp_path / "code")
    assert boundary.allows("shop/a") is not hidden
    assert boundary.allows("other/a") and tmp_path not in boundary.foreign
