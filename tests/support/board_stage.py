"""The real services in this process, with a puppet for an agent, so that a test can stage races."""

import asyncio

from hatstand.runs import store as runs
from hatstand.runtimes.protocol import RunFailed, StartFailed
from hatstand.services import Services
from hatstand.sessions import store as sessions
from hatstand.sessions.parts import text_of
from hatstand.storage.database import FILE_NAME
from hatstand.storage.files import write_atomically
from hatstand.storage.schema import copy_database
from tests.support.waiting import until

CONFIG = "model: {default: m, provider: custom, base_url: 'http://127.0.0.1:9/v1', api_key: k}"
ENDINGS = {
    "completed": None,
    "failed": RunFailed("It broke."),
    "unstarted": StartFailed("No agent."),
}


class Stage:
    def __init__(self, root):
        self.root, self.restarts = root, 0
        self.heard = []  # The text of every prompt that has reached an agent.
        self.clients = {}  # By profile, for those that have one.
        self.turns_begun = []  # Each turn, with the clients as they were then.
        self.stop_attempts = []
        self.stops_fail = False
        self.ignores_cancel = False
        self._boot()

    def _boot(self):
        home = self.root / f"data-{self.restarts}"
        for name in "abc":
            (home / "profiles" / name).mkdir(parents=True)
            self._write_config(home, name)
        self.turns = {}  # By session id, while the agent works.
        self.services = Services(home, {})
        self.board, self.runs, self.db = self.services.board, self.services.runs, self.services.db
        self.services.runtimes.builtin.run = self._run
        self.services.runtimes.builtin.release = self._release
        self.services.start()

    def _write_config(self, home, name):
        client = f"\nclient: {self.clients[name]}" if self.clients.get(name) else ""
        write_atomically(home / "profiles" / name / "config.yaml", CONFIG + client)

    def set_client(self, name, client):
        """As by a hand edit that the server has not noticed yet."""
        self.clients[name] = client
        self._write_config(self.services.home, name)

    async def _run(self, turn, host):
        ending = asyncio.get_running_loop().create_future()
        if not turn.continues:
            self.heard.append(text_of(turn.prompt.parts))
        self.turns_begun.append((turn, dict(self.clients)))
        self.turns[turn.session_id] = turn, ending
        try:
            while not ending.done():
                try:
                    await asyncio.shield(ending)
                except asyncio.CancelledError:
                    if not self.ignores_cancel:
                        raise
        finally:
            del self.turns[turn.session_id]
        if error := ENDINGS[ending.result()]:
            raise error

    async def _release(self, session_id):
        self.stop_attempts.append(session_id)
        if self.stops_fail:
            raise OSError("The agent does not stop.")

    def rows(self, statement, *values):
        return self.db.read().execute(statement, values).fetchall()

    def settle(self):
        """Wait until every live run is in the puppet's hands and no stop is under way."""

        def settled():
            with self.db.write():
                live = self.rows("SELECT id, run_id FROM sessions WHERE run_id IS NOT NULL")
                held = {(t.session_id, t.run_id) for t, _ in list(self.turns.values())}
                pending = self.rows("SELECT 1 FROM stop_intents WHERE pending")
                return set(map(tuple, live)) == held and (self.ignores_cancel or not pending)

        until(settled, what="the agents to settle")

    def end_turn(self, session_id, how="completed"):
        self.settle()
        turn, ending = self.turns[session_id]
        self.services.loop.loop.call_soon_threadsafe(ending.set_result, how)
        self.services.loop.call(self.runs.endings.wait(turn.run_id), 30)
        self.settle()
        return turn

    def call_tool(self, turn, name, **arguments):
        async def call():
            toolbox = await self.services.tools.open(turn, None, external=True)
            tool = next(tool for tool in toolbox.tools if tool.name == name)
            return (await tool.prepare(toolbox.context, arguments).run()).text

        return self.services.loop.call(call())

    def report_again(self, turn, start_failed=False):
        """Deliver the end of a run to the board once more, as a late callback would."""
        with self.db.write() as tx:
            session, run = sessions.get(tx, turn.session_id), runs.get(tx, turn.run_id)
            run.error_kind = "start" if start_failed else run.error_kind
            self.board.turns.ended(tx, session, run)

    def crash(self):
        """Start again from the database as it is at this instant."""
        self.restarts += 1
        copy_database(self.db.read(), self.root / f"data-{self.restarts}" / FILE_NAME)
        self.close()
        self._boot()

    def close(self):
        async def end_everything():
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
            await asyncio.get_running_loop().shutdown_default_executor()

        self.ignores_cancel = False
        self.services.close()
        self.services.loop.call(end_everything())
        self.services.loop.loop.call_soon_threadsafe(self.services.loop.loop.stop)

    def workflow(self, *steps, **fields):
        steps = [{"allow_manual_move": True, **step} for step in steps]
        return self.board.workflows.create({"name": "Flow", "steps": steps, **fields})

    def task(self, workflow, profile="a"):
        (folder := self.root / f"folder-{profile}").mkdir(exist_ok=True)
        fields = {"title": "Task", "workflow_id": workflow.id, "workspace": str(folder)}
        return self.board.tasks.create(profile, **fields).id

    def add(self, task_id, profile, **fields):
        return self.board.launches.launch(
            task_id, "a", profile=profile, profile_explicit=True, **fields
        ).id

    def line_up(self, task_id):
        sessions = self.board.launches.sessions(task_id)
        return ", ".join(f"{s.profile}{'*' * s.primary} {s.state}" for s in sessions)
