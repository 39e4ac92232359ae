import asyncio
from concurrent.futures import Future

import pytest

from hatstand.runs import store
from hatstand.runs.hooks import RunHooks
from hatstand.runtimes.protocol import RunFailed
from hatstand.services import Services
from tests.support.board_stage import CONFIG
from tests.support.waiting import until


class Slow(RunHooks):
    def __init__(self):
        self.heard, self.verdict = [], Future()

    async def before_turn(self, turn):
        self.heard.append("before")

    async def after_turn(self, turn, status):
        self.heard.append(f"after {status}")
        if await asyncio.wrap_future(self.verdict) == "fails":
            raise RunFailed("The check failed.")

    def ended(self, tx, session, run):
        self.heard.append(f"ended {run.status}")


@pytest.mark.parametrize(
    ("verdict", "status"), [("passes", "completed"), ("fails", "failed"), (None, "cancelled")]
)
def test_slow_work_after_a_turn_holds_its_run_but_not_the_database(tmp_path, verdict, status):
    (tmp_path / "data/profiles/work").mkdir(parents=True)
    (tmp_path / "data/profiles/work/config.yaml").write_text(CONFIG)
    services, hooks = Services(tmp_path / "data", {}), Slow()

    async def answer(turn, host):
        hooks.heard.append("agent")

    services.runtimes.builtin.run = answer
    services.runs.add_hooks(hooks)
    services.start()
    session = services.sessions.create(services.profiles.get("work"), title="t")
    run = services.runs.send(session.id, "Hello")
    until(lambda: "after completed" in hooks.heard)

    assert services.sessions.set(session.id, title="Written meanwhile").run_id == run.id
    if verdict:
        hooks.verdict.set_result(verdict)
    else:
        services.runs.cancel(session.id)
    until(lambda: store.get(services.db.read(), run.id).ended_at)
    services.close()
    assert hooks.heard == ["before", "agent", "after completed", f"ended {status}"]
