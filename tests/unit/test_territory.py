from unittest.mock import Mock

import pytest

from hatstand.profiles.store import ProfileStore
from hatstand.workspace.territory import Territory
from tests.support.agent import write_tree


@pytest.mark.parametrize(
    ("used", "hidden"),
    [
        ([("~/code/shop", "other")], True),
        ([("/no\0where/x", "other"), ("", "other"), ("~/code/x/../shop/", "other")], True),
        ([("~/code/shop", "other"), ("~/code/shop", "default")], False),
        ([("{home}/code/shop", "deleted")], True),
        ([("~/code", "other"), ("~", "other"), ("/", "other")], False),
    ],
)
def test_which_folders_of_sessions_are_anothers(tmp_path, monkeypatch, used, hidden):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "data/profiles/other").mkdir(parents=True)
    profiles = ProfileStore(tmp_path / "data", {}, Mock())
    territory = Territory(profiles, lambda: [(path.format(home=tmp_path), by) for path, by in used])
    boundary = territory.boundary(profiles.get("default"), tmp_path / "code")
    assert boundary.allows("shop/a") is not hidden
    assert boundary.allows("other/a") and tmp_path not in boundary.foreign


@pytest.mark.parametrize(
    ("folder", "owners"),
    [
        ("code/birch", ["birch"]),
        ("code/birch/docs", ["birch"]),
        ("code/new", []),
        ("code/acme", []),
    ],
)
def test_whose_a_folder_is_before_it_is_added(tmp_path, folder, owners):
    for name, workspace in {"home": "code", "acme": "code/acme", "birch": "code/birch"}.items():
        config = f"workspace: {tmp_path / workspace}"
        write_tree(tmp_path / "data/profiles" / name, {"config.yaml": config})
    profiles = ProfileStore(tmp_path / "data", {}, Mock())
    assert Territory(profiles, list).owners(profiles.get("acme"), tmp_path / folder) == owners
