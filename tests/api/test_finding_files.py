"""`search` and `list_files`, which run ripgrep."""

import os
import shutil

import psutil
import pytest

from tests.support.agent import call, use, write_tree
from tests.support.waiting import until


def listed(client, **arguments):
    return use(client, "list_files", **arguments)["text"].split("\n")


def found(client, pattern, **arguments):
    return use(client, "search", pattern=pattern, **arguments)["text"].split("\n")


def test_no_gitignore_brings_back_what_is_never_walked(work):
    names = ["node_modules/a.py", "sub/.venv/b.py", "sub/.git/c.py", "sub/d.py", "e.py", "f.py"]
    rules = {".gitignore": "!node_modules\r\nf.py", "sub/.gitignore": "!*\n"}
    write_tree(work.workspace, dict.fromkeys(names, "x") | rules)
    assert listed(work, glob="*.py") == ["e.py", "sub/d.py"]
    assert listed(work, path="sub", glob="*.py") == ["sub/d.py"]
    assert found(work, "node_modules|venv") == [".gitignore:1: !node_modules"]


def test_a_glob_narrows_the_files_and_brings_back_none_that_git_ignores(work):
    names = ["a.py", "keep.log", "old.log", "src/[id].py", "src/deep/b.py", "src/gen/c.py"]
    rules = {".gitignore": "*.log\n!keep.log\n/src/gen\n[z-a]\n", "node_modules/m/d.py": "x"}
    write_tree(work.workspace, dict.fromkeys(names, "x") | rules)
    sources = ["src/[id].py", "src/deep/b.py"]
    assert listed(work, glob="**/*") == [".gitignore", "a.py", "keep.log", *sources]
    assert listed(work, glob="*.py") == ["a.py", *sources]
    assert listed(work, glob="./src/") == listed(work, path="src", glob="src/**/*.py") == sources
    assert (
        listed(work, path="src", glob="src/*.py") == listed(work, glob=r"\[id\].py") == sources[:1]
    )
    assert listed(work, glob="{**/deep/*,a.py}") == ["a.py", "src/deep/b.py"]
    assert listed(work, glob="{*/deep/*,/a.py}") == ["a.py", "src/deep/b.py"]
    assert listed(work, path="node_modules", glob="m/*") == ["node_modules/m/d.py"]
    assert found(work, "x", path="src", glob="!deep") == ["src/[id].py:1: x"]
    assert "not a valid glob" in found(work, "x", glob="![")[0]


def test_patterns_and_files_of_odd_kinds(work):
    files = {"a": "--one\r\ntwo é\r\n", "odd\nname": "three", os.fsdecode(b"\xff"): "four"}
    write_tree(
        work.workspace, files | {"b": "鉄 " + "x" * 9_000_000 + "five\n" + "y" * 999 + "five"}
    )
    assert found(work, "--one$") == found(work, r"\"?\/?one") == ["a:1: --one"]
    for pattern in (r"one\ntwo", "(?<=two )é"):
        assert "not a valid regular expression for one line" in found(work, pattern)[0]
    assert found(work, "three|four") == ["odd", "name:1: three", "\ufffd:1: four"]
    assert found(work, "five") == [f"b:2: {'y' * 150}five"]
    write_tree(work.workspace, {"c": "鉄", "many": "six\n" * 500})
    assert found(work, "é") == ["a:2: two é"]  # In Latin-1, it is the first byte of that character.
    assert found(work, "six")[199:] == ["many:200: six", "[Cut at 200. Narrow it down.]"]


def test_a_search_tells_nothing_about_a_key(work):
    write_tree(work.workspace, {".env": f"MY_KEY={work.key}\n"})
    assert found(work, "MY_KEY") == [".env:1: MY_KEY=[hidden key]"]
    for guess in (work.key[0], "Z"):
        for pattern in (f"MY_KEY={guess}", rf"MY_KEY=({guess}|\[)", f"hidden|={guess}"):
            assert found(work, pattern) == ["Nothing found."]


@pytest.mark.parametrize("programs", [("rg", "bwrap"), ("rg",)])
def test_a_search_stays_inside_whatever_is_planted(start_server, make_profile, tmp_path, programs):
    (path := tmp_path / "bin").mkdir()
    for program in programs:
        (path / program).symlink_to(shutil.which(program))
    own = write_tree(
        tmp_path / "around/own",
        {"mine": "word", "the[i]rs/a": "word", ".ignore": "mine", "settings": "--follow"}
        | {".gitignore": "!the*/", "../.gitignore": "mine", "../outside/a": "word"},
    )
    (own / "folder").symlink_to(own.parent / "outside")
    (own / "file").symlink_to(own.parent / "outside/a")
    os.mkfifo(own / "pipe")
    server = start_server(env={"PATH": str(path), "RIPGREP_CONFIG_PATH": str(own / "settings")})
    make_profile(config={"workspace": str(own / "the[i]rs")}, server=server)
    client = make_profile(config={"workspace": str(own)}, server=server)
    match, note = found(client, "word")
    assert (match, "is closed" in note) == ("mine:1: word", True)
    assert client.get("/file-names", q="a")["paths"] == []

    (path / "rg").unlink()
    assert "apt install ripgrep" in found(client, "word")[0]
    assert "apt install ripgrep" in server.run("doctor").stdout


def test_a_workspace_of_the_whole_machine_shows_no_other_process(start_server, make_profile):
    client = make_profile(config={"workspace": "/", "tool_approval": "auto"}, server=start_server())
    assert "cannot hold the whole machine" in use(client, "shell", command="true")["text"]
    names = listed(client, path="proc", glob="cmdline")
    assert "proc/1/cmdline" in names
    assert f"proc/{os.getpid()}/cmdline" not in names


def test_slow_searches_hold_up_no_other_profile_and_end_with_their_turn(work, home):
    def searches():
        found = (each.info for each in psutil.process_iter(["name", "cwd"]))
        return [each for each in found if each == {"name": "rg", "cwd": str(work.workspace)}]

    os.mkfifo(work.workspace / ".gitignore")  # ripgrep waits for its content.
    write_tree(home.workspace, {"a": ""})
    sessions = [work.new_session(title="Slow") for _ in range(12)]
    for session in sessions:
        work.send(session, call("search", pattern="a"))
    until(lambda: len(searches()) == 2)
    assert listed(home) == listed(home, glob="*") == ["a"]
    for session in sessions:
        work.post(f"/sessions/{session['id']}/cancel")
    until(lambda: not searches())
