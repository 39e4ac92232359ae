import subprocess
import sys
from pathlib import Path

from tests.support.docs import examples
from tests.support.waiting import until


def test_the_worked_example_runs_as_written(work, home, server, repository):
    [workflow], [script] = (examples("docs/workflows.md", kind) for kind in ("yaml", "sh"))
    for profile, name in [(work, "work"), (home, "home")]:
        workflow = workflow.replace(f"agent_name: {name}", f"agent_name: {profile.name}")
    (repository.path / "fix.yaml").write_text(workflow)
    path = f"{Path(sys.executable).parent}:{server.env['PATH']}"
    task_id = subprocess.check_output(
        ["bash", "-euo", "pipefail", "-c", script],
        env=server.env | {"PATH": path, "HATSTAND": server.url},
        cwd=repository.path,
        text=True,
    ).strip()
    assert until(lambda: work.get(f"/tasks/{task_id}")["hold"])["kind"] == "gate"
    sessions = work.get(f"/tasks/{task_id}/sessions")["sessions"]
    assert [(each["profile"], each["state"], each["primary"]) for each in sessions] == [
        (work.name, "waiting_for_input", False),
        (home.name, "waiting_for_input", True),
    ]
