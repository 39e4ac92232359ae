import subprocess
import sys

import pytest

from tests.support.docs import ROOT


@pytest.mark.timeout(3600)
def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(tmp_path, pytestconfig):
    # Generated input names addresses, folders and commands, so the server gets no network,
    # and nothing to write to but this test's folder.
    confined = "bwrap --unshare-net --unshare-pid --die-with-parent --ro-bind / / --dev /dev"
    confined += " --proc /proc --tmpfs /run --bind"
    examples = str(pytestconfig.getoption("--fuzz-examples"))
    command = [*confined.split(), tmp_path, tmp_path, "--setenv", "TMPDIR", tmp_path]
    command += [sys.executable, "-m", "tests.whole.fuzz", tmp_path, examples]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
