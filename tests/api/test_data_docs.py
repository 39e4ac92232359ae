import json
import re
import subprocess
from pathlib import Path

from tests.support.docs import ROOT, examples
from tests.support.hermes import example_home
from tests.support.server import HATSTAND


def test_the_commands_in_the_data_manual_work_in_order(start_server, provider):
    server = start_server()
    config = example_home(server.user_home / ".hermes", provider) / "profiles/work/config.yaml"
    config.write_text(f"{config.read_text()}workspace: {server.root}\n")
    result = subprocess.run(
        ["bash", "-ec", "".join(examples("docs/data.md", "sh"))],
        env=server.env | {"PATH": f"{Path(HATSTAND).parent}:{server.env['PATH']}"},
        cwd=server.user_home,
        input="",
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "echo: What is on today?" in result.stdout
    assert "backup.tar.gz" in result.stdout.rpartition("the largest?")[2]
    assert (server.user_home / "restored/profiles/work-copy/SOUL.md").is_file()


def test_the_timings_in_the_schedules_manual_are_accepted(work):
    timings = re.findall(r'`(\{"kind".*?\})`', (ROOT / "docs/schedules.md").read_text())
    assert len(timings) == 3
    for timing in timings:
        assert work.post("/schedules/preview", **json.loads(timing))["next_times"]
