import json
import shutil
from dataclasses import asdict

import pytest

from hatstand.errors import Invalid
from hatstand.profiles.settings.variables import parse_env
from hatstand.schedules import store as jobs
from hatstand.sessions import projects, store
from tests.support.hermes import FIXTURES, Mover, contents, session_file, turns, write

JOB = {"id": "j1", "prompt": "Report.", "schedule": {"kind": "interval", "minutes": 5}}


@pytest.fixture
def mover(tmp_path):
    return Mover(tmp_path)


def test_the_new_layout_wins_over_the_old(mover):
    old = {f"webui-mvp/sessions/{n}.json": {"messages": turns("old")} for n in ("both", "only")}
    mover.run(old | session_file("both", turns("new")))
    assert (mover.said("both"), mover.said("only")) == (["new"], ["old"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_like_clean_ones(mover, encoding):
    session = json.dumps({"messages": turns("café")}, indent=1, ensure_ascii=False)
    mover.run(
        {
            "webui/sessions/s.JSON": session.replace("\n", "\r\n").encode(encoding),
            ".env": b'\xef\xbb\xbfexport K = "a#b=" # note\r\n',
            "memories/MEMORY.md": "\ufeffOne\r\n§\r\nTwo\r\n",
            "profiles/work/SOUL.md": "Brief.",
            "active_profile": "\ufeffwork\r\n",
        }
    )
    assert mover.said("s") == ["café"]
    assert parse_env((mover.default / ".env").read_text()) == {"K": "a#b="}
    assert mover.report.tally("default").added["memories"] == 2
    assert mover.report.active_profile == "work"


def test_a_second_run_adds_what_is_new_and_keeps_edits_and_deletions(mover):
    files = {
        ".env": "A=first-key\n",
        "SOUL.md": "Theirs",
        "memories/MEMORY.md": "One\n§\nTwo",
        "skills/kept/SKILL.md": "Theirs",
        "cron/jobs.json": [JOB],
        "webui/projects.json": [{"project_id": "p", "name": "P"}],
    }
    mover.run(files | session_file("renamed", turns("A")) | session_file("deleted", turns("A")))
    edits = {".env": "A=mine\n", "SOUL.md": "Mine", "memories/MEMORY.md": "One"}
    write(mover.default, edits | {"skills/kept/SKILL.md": "Mine"})
    with mover.db.write() as tx:
        store.update(tx, "renamed", title="Mine")
        store.erase(tx, "deleted")
        jobs.delete(tx, "j1")
        projects.delete(tx, "p")

    news = {".env": "A=first-key\nB=new\n", "memories/MEMORY.md": "One\n§\nTwo\n§\nThree"}
    mover.run(news | session_file("new", turns("N")) | {"skills/more/SKILL.md": "More"})

    here = contents(mover.default)
    assert parse_env(here[".env"].decode()) == {"A": "mine", "B": "new"}
    assert here["memories/MEMORY.md"].decode() == "One\n§\nThree"
    assert here["SOUL.md"] == here["skills/kept/SKILL.md"] == b"Mine"
    assert here["skills/more/SKILL.md"] == b"More"
    assert (mover.session("renamed").title, mover.session("deleted")) == ("Mine", None)
    assert mover.said("new") == ["N"]
    assert jobs.of_profile(mover.db.read(), "default") == projects.visible(mover.db.read()) == []


def test_a_profile_in_use_is_never_merged(mover):
    write(mover.home / "profiles", {"work/.env": "K=mine", "default/SOUL.md": "Mine"})
    files = {"profiles/work/.env": "K=theirs", "profiles/work-hermes/.env": "K=third"}
    for _ in range(2):
        mover.run(files | session_file("s", turns("A"), profile="work"))
    keys = {path.parent.name: path.read_text() for path in mover.home.glob("profiles/*/.env")}
    assert keys == {"work": "K=mine", "work-hermes-2": "K=theirs", "work-hermes": "K=third"}
    assert mover.session("s").profile == "work-hermes-2"
    assert (mover.home / "profiles/default-hermes/config.yaml").exists()
    assert any("work-hermes-2" in note.reason for note in mover.report.notes)


def test_a_moved_home_is_known_again_and_another_home_is_kept_apart(mover, tmp_path):
    mover.run({".env": "K=first"})
    mover.run(source=mover.source.rename(tmp_path / "moved"))
    assert [tally.profile for tally in mover.report.profiles] == ["default"]
    mover.run(source=write(tmp_path / "other", {".env": "K=second"}))
    assert [tally.profile for tally in mover.report.profiles] == ["default-hermes"]


def test_a_newer_copy_with_a_changed_setting_adds_to_the_same_profiles(mover, tmp_path):
    mover.run(
        {"profiles/idle/config.yaml": "model: a"}
        | session_file("s1", turns("One", "Two"), profile="default")
    )
    copy = shutil.copytree(mover.source, tmp_path / "copy")
    newer = session_file("s1", turns("One", "Two", "Three"), profile="default")
    write(copy, {"config.yaml": "model: other", "profiles/idle/config.yaml": "model: b"} | newer)
    mover.run(source=copy)
    assert sorted(path.name for path in mover.home.glob("profiles/*")) == ["default", "idle"]
    assert mover.said("s1") == ["One", "Two", "Three"]


def test_what_changed_in_hermes_is_taken_if_untouched_here_and_else_reported(mover):
    mover.run({".env": "A_KEY=one\nB_KEY=one\nC_KEY=one\n", "SOUL.md": "Be brief."})
    write(mover.default, {".env": "A_KEY=one # main\nB_KEY=mine\nC_KEY=mine\n"})
    mover.run({".env": "A_KEY=two\nB_KEY=two\nC_KEY=one\n", "SOUL.md": "Be kind."})
    assert (mover.default / ".env").read_text() == "A_KEY=two # main\nB_KEY=mine\nC_KEY=mine\n"
    assert (mover.default / "SOUL.md").read_text() == "Be kind."
    assert list(mover.skipped) == ["B_KEY of default"]
    write(mover.default, {"SOUL.md": "Mine."})
    mover.run({"SOUL.md": "Be bold."})
    assert (mover.default / "SOUL.md").read_text() == "Mine."
    assert "SOUL.md of default" in mover.skipped


@pytest.mark.parametrize("edited", [".env", "config.yaml", None])
def test_an_update_never_sends_a_key_to_a_server_that_it_was_not_given_for(mover, edited):
    def files(side):
        model = f"model: {{default: m, base_url: 'https://{side}.example', api_key: '${{KEY}}'}}"
        return {"config.yaml": model, ".env": f"KEY=for-{side}\n"}

    mover.run(files("first"))
    write(mover.default, {edited: files("mine")[edited]} if edited else {})
    before = contents(mover.default)
    mover.run(files("second"))
    assert (contents(mover.default) == before) == bool(edited) == bool(mover.skipped)


def test_profiles_without_settings_in_two_homes_are_kept_apart(mover, tmp_path):
    mover.run({"profiles/client/memories/MEMORY.md": "First"})
    mover.run(source=write(tmp_path / "other", {"profiles/client/memories/MEMORY.md": "Second"}))
    assert (mover.home / "profiles/client/memories/MEMORY.md").read_text() == "First"


def test_one_profiles_folder_is_not_taken_for_a_home(mover):
    with pytest.raises(Invalid, match="is one profile"):
        mover.run({"profiles/work/.env": "K=v"}, source=mover.source / "profiles/work")


def test_a_profile_deleted_here_stays_deleted_and_its_namesake_gains_nothing(mover):
    mover.run({"profiles/acme/.env": "K=theirs"})
    shutil.rmtree(mover.home / "profiles/acme")
    write(mover.home, {"profiles/acme/.env": "K=mine"})
    mover.run({"profiles/acme/.env": "NEW=theirs"} | session_file("s", turns("A"), profile="acme"))
    assert contents(mover.home / "profiles/acme") == {".env": b"K=mine"}
    assert (mover.session("s"), "profile acme" in mover.skipped) == (None, True)


def test_sign_ins_stay_behind_and_the_report_shows_no_secret(mover):
    secrets = {
        ".env": "HERMES_WEBUI_PASSWORD=secret-1\nKEY=secret-2\n",
        "config.yaml": "model: {api_key: secret-3\n",
        ".anthropic_oauth.json": "secret-4",
        "mcp-tokens/a.json": "secret-5",
        "webui/settings.json": {"password_hash": "secret-6"},
        "logs/agent.log": "secret-7",
    }
    mover.run(secrets)
    assert "secret-" not in json.dumps(asdict(mover.report))
    assert {".anthropic_oauth.json", "mcp-tokens", "webui/settings.json"} <= mover.skipped.keys()
    copied = str(contents(mover.home))
    assert [n for n in range(1, 8) if f"secret-{n}" in copied] == [2, 3]
    assert (mover.default / ".env").stat().st_mode & 0o777 == 0o600


def test_jobs_arrive_paused_and_what_cannot_run_is_reported(mover):
    entries = [
        JOB | {"script": "x.py", "deliver": "telegram", "repeat": {"times": 5, "completed": 2}},
        JOB | {"id": "bad", "schedule": {"kind": "cron", "expr": "61 * * * *"}},
    ]
    mover.run({"cron/jobs.json": entries, "profiles/clone/cron/jobs.json": {"jobs": [JOB]}})
    [job] = jobs.of_profile(mover.db.read(), "default")
    assert (job.id, job.paused, job.next_run_at, job.runs_left) == ("j1", True, None, 3)
    assert len(jobs.of_profile(mover.db.read(), "clone")) == 1
    assert len([note for note in mover.report.notes if note.item == "job j1 of default"]) == 2
    assert "minute" in mover.skipped["job bad of default"]


@pytest.mark.parametrize(
    ("deliver", "channels"),
    [("local", []), ("origin", None), ("telegram:12, Slack", ["slack", "tgram"])],
)
def test_a_job_keeps_its_delivery(mover, deliver, channels):
    mover.run({"cron/jobs.json": {"jobs": [JOB | {"deliver": deliver}]}})
    assert jobs.get(mover.db.read(), "j1").channels == channels


def test_a_skill_comes_whole_but_not_what_it_links_to_outside(mover):
    files = {
        "skills/ops/a/SKILL.md": "A",
        "skills/ops/a/bin/run": "",
        "skills/.hub/b/SKILL.md": "B",
        "skills/.curated/c/SKILL.md": "C",
    }
    write(mover.source, files | {"profiles/work/.env": "K=of-work"})
    (mover.source / "skills/ops/a/bin/run").chmod(0o755)
    (mover.source / "skills/ops/a/keys").symlink_to(mover.source / "profiles/work/.env")
    mover.run()
    copied = contents(mover.default / "skills")
    curated = {".curated", ".curated/c", ".curated/c/SKILL.md"}
    assert set(copied) == {"ops", "ops/a", "ops/a/SKILL.md", "ops/a/bin", "ops/a/bin/run", *curated}
    assert (mover.default / "skills/ops/a/bin/run").stat().st_mode & 0o100


def test_a_dry_run_reports_what_the_real_one_then_does(mover):
    dry = mover.run(source=FIXTURES / "hermes-home", dry_run=True)
    assert not (mover.home / "profiles").exists()
    real = mover.run(source=FIXTURES / "hermes-home")
    assert asdict(dry) == asdict(real) | {"dry_run": True}


def test_a_folder_that_is_no_hermes_home_is_refused(mover, tmp_path):
    with pytest.raises(Invalid, match="not a Hermes home"):
        mover.run(source=tmp_path / "nothing")
