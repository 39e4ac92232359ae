"""Other routes, on small and large inputs."""

import subprocess

from hatstand.storage.profile_rows import register
from tests.bench import hot
from tests.bench.measure import median, timed_row
from tests.support.agent import call
from tests.support.client import Client
from tests.support.server import Provider, Server, add_profile
from tests.support.waiting import until


def run(server):
    for part in (profiles, models, other_wires, files, tool_result, usage):
        part(server)


def reads(api, what, *paths):
    for path in paths:
        shown = path.split("?")[0].split("/")[-1]
        timed_row(f"`{shown}`, {what}", median(lambda path=path: api.get(path), 9))


def profiles(server):
    api = server.main
    reads(api, "5 profiles", "/profiles", "/workspaces", "/memory", "/skills", "/schedules")
    added = [add_profile(server, server.provider) for _ in range(195)]
    reads(api, "200 profiles", "/profiles")
    timed_row("Switch, 200 profiles", median(lambda: api.post("/profile/switch", name="p1"), 9))
    timed_row("Save a profile", median(lambda: api.patch("/profiles/p2", hue=10), 9))
    for profile in added:
        api.delete(f"/profiles/{profile.name}")


def models(server):
    provider = Provider("--models", ",".join(f"vendor/model-{n}" for n in range(500)))
    try:
        api = add_profile(server, provider)
        until(lambda: len(api.get("/models")["models"]) > 500)
        reads(api, "500 models", "/models")
        timed_row("Switch, 500 models", median(lambda: api.post("/profile/switch", name=api.name)))
    finally:
        provider.stop()


def other_wires(server):
    """Each provider's library is loaded only for those who use it, so each has its own cost."""
    for wire in ("codex_responses", "anthropic_messages"):
        alone = Server(server.root / wire)
        model = {"default": "m", "base_url": server.provider.base_url(wire), "api_mode": wire}
        alone.manifest = {
            "profiles": [add_profile(alone, server.provider, wire, {"model": model}).name]
        }
        try:
            hot.turns_at_once(alone.start(), f", `{wire}`")
        finally:
            alone.stop()


def turn(api, tool, **arguments):
    directive = call(tool, **arguments) + "[say=Done]"
    return median(lambda: api.ask(api.new_session(title="t"), directive), 3)


def files(server):
    for count in (100, 30_000):
        api = add_profile(server, server.provider)
        for number in range(count):
            folder = api.workspace / f"folder{number // 1000}"
            folder.mkdir(exist_ok=True)
            (folder / f"file{number}.txt").write_text(f"line {number}\n")
        git = "git -c user.name=b -c user.email=b@example.com -c gc.auto=0"
        script = f"git init -q && git add . && {git} commit -qm b && echo x > folder0/file0.txt"
        subprocess.run(script, shell=True, cwd=api.workspace, check=True)
        session, what = f"/sessions/{api.new_session()['id']}", f"{count:,} files"
        reads(api, what, f"{session}/files?path=folder0", f"{session}/changes")


def tool_result(server):
    api = add_profile(server, server.provider, config={"tool_approval": "auto"})
    for size, count in (("5 kB", 5_000), ("5 MB", 5_000_000)):
        timed_row(
            f"A turn with {size} of output", turn(api, "shell", command=f"yes | head -c {count}")
        )


def record_usage(api):
    """A year of 30 sessions a day."""
    with api.server.database() as db:
        owner = register(db, api.name)
        db.executemany(
            "INSERT INTO usage VALUES"
            " (?, date('now', -? || ' days'), ?, ?, 900, 90, 1, 0, 3, 0, NULL, 0, 0, 0)",
            [(owner, n // 30, f"session{n}", f"model{n % 4}") for n in range(365 * 30)],
        )


def usage(server):
    record_usage(api := Client(server, "p1"))
    for days in (30, 365):
        reads(api, f"{days} days of 30 sessions", f"/usage?days={days}")
