"""Published MCP servers, installed inside the sandbox from this machine's configured indexes."""

import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from hatstand.sandbox.network_settings import settings
from tests.support.agent import call, make_repository, parts
from tests.support.real_work import GIT_SERVER
from tests.support.waiting import until

PUBLIC = {"pypi.org", "files.pythonhosted.org", "registry.npmjs.org"}


@pytest.mark.parametrize("program", ["uvx", "npx"])
def test_a_published_server_needs_only_answers_about_hosts(
    start_server, make_profile, tmp_path, program
):
    variables = dict(settings(os.environ).variables)
    indexes = PUBLIC | {urlsplit(value).hostname for value in variables.values()}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    folder = str(make_repository(tmp_path / "shop", {"found.txt": ""}))
    (tmp_path / "shop" / "found.txt").write_text("changed")
    packages = {
        "uvx": ([*GIT_SERVER, "--repository", folder], "git_status", "repo_path"),
        "npx": (
            ["-y", "@modelcontextprotocol/server-filesystem", folder],
            "list_directory",
            "path",
        ),
    }
    arguments, tool, parameter = packages[program]
    entry = {"command": program, "args": arguments, "tool_approval": "auto", "connect_timeout": 600}
    server = start_server(env={**variables, "PATH": path})
    client = make_profile(config={"mcp_servers": {"it": entry}}, server=server)
    session = client.new_session(title="Real")
    run = client.send(session, call(f"mcp_it_{tool}", **{parameter: folder}))
    asked = []

    def has_ended():
        for item in client.get("/inbox")["items"]:
            if host := item.get("host"):
                asked.append(host)
                is_index = host.partition(":")[0] in indexes
                client.post(f"/approvals/{item['id']}", decision="allow" if is_index else "deny")
        return client.get(f"/runs/{run}")["status"] in ("completed", "failed")

    until(has_ended, 600)
    (status,) = client.get("/mcp")["servers"]
    assert (status["error"], status["sandboxed"]) == (None, True) and asked
    assert "found.txt" in parts(client, session, "tool_result")[0]["text"]
