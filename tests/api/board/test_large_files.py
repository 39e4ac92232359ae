"""Files under Git LFS: in a worktree, in commits and merges, and on their way to a forge."""

import hashlib
from pathlib import Path

import pytest

from tests.support.agent import call, write_tree
from tests.support.board import Repository, make_task, step
from tests.support.fake_forge import FakeGitHub

RULES = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}


def oid(text):
    return hashlib.sha256(text.encode()).hexdigest()


def pointer(text):
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid(text)}\nsize {len(text)}\n"


def stored(repository, text):
    return repository.path / f".git/lfs/objects/{oid(text)[:2]}/{oid(text)[2:4]}/{oid(text)}"


def with_lfs(repository, files):
    repository.git("lfs", "install", "--local")
    repository.commit({**RULES, **files})
    return repository


def task_in(profile, repository):
    task = make_task(profile, step("Work"), repository=str(repository.path))
    task.add(profile)
    task.folder = Path(task["worktree"])
    return task


@pytest.fixture
def forge(tmp_path):
    forge = FakeGitHub(tmp_path / "forge")
    yield forge
    forge.stop()


@pytest.fixture
def dev(make_profile, forge):
    settings = forge.settings()
    settings["config"]["tool_approval"] = "auto"
    return make_profile(**settings)


def test_they_are_checked_out_committed_and_merged_as_pointers_with_content(dev, repository):
    library = with_lfs(Repository(repository.path.parent / "library"), {"c.bin": "inner"})
    with_lfs(repository, {"it's.bin": "weights", "gone.bin": "other"})
    repository.git("clone", library.path, "lib")
    Repository(repository.path / "lib").git("lfs", "install", "--local")
    Repository(repository.path / "lib").git("lfs", "pull")
    repository.git("submodule", "add", library.path, "lib")
    repository.commit({})
    stored(repository, "other").unlink()
    task = task_in(dev, repository)
    found = [(task.folder / name).read_text() for name in ("it's.bin", "gone.bin", "lib/c.bin")]
    assert found == ["weights", pointer("other"), "inner"]
    assert "gone.bin" in dev.get(f"{task.path}/commands")["notes"][0]

    (task.folder / "it's.bin").touch()
    assert dev.get(f"{task.path}/changes")["files"] == []
    work = "printf agent > a.bin && git add -A && git commit -qm Add && printf more >> it*.bin"
    dev.ask(task.primary, call("shell", command=work))
    dev.post(f"{task.path}/commit")
    dev.post(f"{task.path}/merge")
    for name, text in {"a.bin": "agent", "it's.bin": "weightsmore"}.items():
        assert (repository.path / name).read_text() == text
        assert repository.git("cat-file", "blob", f"main:{name}") == pointer(text).strip()
    assert repository.git("status", "--porcelain") == ""


@pytest.mark.parametrize("setting", ["filter.lfs.process", "lfs.extension.x.clean"])
def test_no_program_that_the_repository_names_for_them_runs(dev, repository, setting):
    task = task_in(dev, with_lfs(repository, {"a.bin": "one"}))
    repository.git("config", setting, f"touch {repository.path}/.git/ran")
    write_tree(task.folder, {"a.bin": "two"})
    reply = dev.request("POST", f"{task.path}/commit", json={})
    assert reply.ok == (setting == "filter.lfs.process"), reply.text
    assert not (repository.path / ".git/ran").exists()


def test_their_content_is_pushed_and_fetched_and_another_host_gets_no_token(dev, forge, tmp_path):
    clone = with_lfs(forge.clone(tmp_path / "clone"), {"a.bin": "one"})
    task, storage = task_in(dev, clone), FakeGitHub(tmp_path / "storage")
    Repository(task.folder).commit({"a.bin": "two"})
    forge.storage_url, storage.large_files = storage.url, forge.large_files
    host = storage.url.removeprefix("http://")
    try:
        assert host in dev.refusal("POST", f"{task.path}/push")[1]["message"]
        assert (forge.tip(task["branch"]), storage.seen) == ("", [])
        dev.patch(f"/profiles/{dev.name}", sandbox={"hosts": [host]})
        dev.post(f"{task.path}/push")
        assert sorted(forge.large_files.values()) == [b"one", b"two"]

        forge.others_push("main", {"b.bin": pointer("theirs")})
        forge.large_files[oid("theirs")] = b"forged"
        update = f"{task.path}/update"
        assert "damaged" in dev.refusal("POST", update, source="forge")[1]["message"]
        forge.large_files[oid("theirs")] = b"theirs"
        dev.post(update, source="forge")
    finally:
        storage.stop()
    assert (task.folder / "b.bin").read_text() == "theirs"
    assert {token for _, token in storage.seen} == {""}


def test_a_push_sends_nothing_that_a_link_leads_to_and_no_pointer_alone(dev, forge, tmp_path):
    clone = with_lfs(forge.clone(tmp_path / "clone"), {})
    task = task_in(dev, clone)
    Repository(task.folder).commit({"a.bin": "secret"})
    Repository(task.folder).commit({"a.bin": pointer("theirs")})
    forge.large_files[oid("theirs")] = b"theirs"
    stored(clone, "secret").symlink_to(stored(clone, "secret").rename(tmp_path / "outside"))
    assert "Neither the forge" in dev.refusal("POST", f"{task.path}/push")[1]["message"]
    Repository(task.folder).commit({".lfsconfig": f"[lfs]\nurl = {forge.url}/elsewhere\n"})
    assert "server of its own" in dev.refusal("POST", f"{task.path}/push")[1]["message"]
    assert (forge.tip(task["branch"]), [*forge.large_files.values()]) == ("", [b"theirs"])
