"""However a folder changes, a look finds just that, with and without the kernel's help."""

import os
import random
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from hatstand.checkpoints import limits, watcher
from hatstand.checkpoints.authorship import Authorship
from hatstand.checkpoints.mirror import Mirror
from hatstand.workspace.boundary import Boundary
from tests.support.agent import git, make_repository, write_tree
from tests.support.undo import filler, tree


@pytest.fixture
def folder(tmp_path):
    return write_tree(tmp_path / "work", {**filler(), "a/b/c": "c", ".gitignore": "out/\n"})


@pytest.fixture
def look(folder, tmp_path):
    """Returns each changed file's bytes, before and after."""
    mirror = Mirror(tmp_path / "checkpoints/profile/folder", folder)
    boundary = Boundary(folder, tmp_path / "data", tmp_path / "home", frozenset())

    def content(version):
        if version and version.kind == "unkept":
            return "no copy"
        return version and (tmp_path / "kept" / version.blob).read_bytes()

    def look():
        with mirror.lock:
            mirror.export(edits := mirror.look(boundary), tmp_path / "kept")
            mirror.writers["turn"] = Authorship(folder)
        return {edit.path: (content(edit.old), content(edit.new)) for edit in edits}

    yield look
    mirror.watcher.close()
    mirror.remove()


def contents(folder):
    found = {name: each for name, each in tree(folder).items() if "/out/" not in f"/{name}"}
    return {name: bytes(e) if isinstance(e, Path) else e[0] for name, e in found.items()}


def change(folder, chance):
    def place():
        return folder.joinpath(*chance.choices(["a", "b", "c", "lib"], k=chance.randint(1, 3)))

    path, text = place(), str(chance.random())
    if any(each.is_symlink() for each in (path, *path.parents)):
        return path.is_symlink() and path.unlink()
    return chance.choice(
        [
            *[lambda: write_tree(folder, {path: text})] * 3,
            lambda: write_tree(folder, {f"lib/{chance.randrange(120)}.txt": text}),
            lambda: write_tree(folder, {f"{path.parent}/out/x": text}),
            lambda: path.mkdir(parents=True),
            lambda: path.symlink_to("nowhere"),
            lambda: path.rename(place()),
            lambda: shutil.rmtree(path) if path.is_dir() else path.unlink(),
        ]
    )()


@pytest.mark.parametrize("is_watched", [True, False], ids=["watched", "walked"])
@pytest.mark.parametrize("seed", range(2))
def test_a_look_finds_what_has_changed(folder, look, monkeypatch, seed, is_watched):
    chance = random.Random(seed)
    if seed % 2:
        make_repository(folder, {})
    if not is_watched:
        monkeypatch.setattr(watcher, "LOCAL_DISKS", set())
    look()
    for _ in range(40):
        before = contents(folder)
        for _ in range(chance.randint(1, 4)):
            with suppress(OSError):
                change(folder, chance)
        after = contents(folder)
        pairs = {name: (before.get(name), after.get(name)) for name in {*before, *after}}
        assert look() == {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def test_a_write_is_found_under_each_of_a_files_names(folder, look):
    (folder / "twin").hardlink_to(folder / "a/b/c")
    look()
    (folder / "twin").write_text("new")
    assert look() == dict.fromkeys(["twin", "a/b/c"], (b"c", b"new"))


def test_a_folder_that_takes_too_long_to_list_is_refused(folder, look, monkeypatch):
    monkeypatch.setattr(limits, "LISTING_SECONDS", 0.2)
    os.mkfifo(folder / "a/.gitignore")  # Git waits on it for ever.
    with pytest.raises(limits.FolderTooLarge, match=r"0\.2 seconds to list"):
        look()
    (folder / "a/.gitignore").unlink()
    with pytest.raises(limits.FolderTooLarge):  # It is not tried again for an hour.
        look()


@pytest.mark.parametrize("way", ["alternates", "link"])
def test_no_object_is_read_from_outside_the_repository(folder, look, tmp_path, monkeypatch, way):
    monkeypatch.setattr("hatstand.checkpoints.mirror.COPY_AFTER_SECONDS", 600)
    make_repository(folder, {"secret": "theirs"})
    objects = (folder / ".git/objects").rename(tmp_path / "elsewhere")
    if way == "link":
        (folder / ".git/objects").symlink_to(objects)
    else:
        write_tree(folder, {".git/objects/info/alternates": f"{objects}\n"})
    assert git(folder, "show", ":secret") == "theirs"
    look()
    (folder / "secret").unlink()
    assert look() == {"secret": ("no copy", None)}
