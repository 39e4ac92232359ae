"""Everyday work in a sandbox, with no settings but answers to the questions about hosts."""

import json
import os
import sys
from importlib.metadata import version
from pathlib import Path

from tests.support.agent import call, write_tree
from tests.support.hosts import allowing_hosts, run_allowing_hosts

# As on a machine where uv is installed.
PATH_WITH_UV = f"{os.environ['PATH']}:{Path(sys.executable).parent}"
# For uvx, at the versions that the other tests use. The newest can need a newer git than is here.
GIT_SERVER = [
    f"--with=gitpython=={version('gitpython')}",
    f"mcp-server-git@{version('mcp-server-git')}",
]


def _succeeds(profile, command):
    result, asked = run_allowing_hosts(profile, f"{command} && echo all-done")
    assert "all-done" in result["text"] and "Hatstand did not" not in result["text"], result["text"]
    return set(asked)


def pip_install(profile, package):
    install = f"python3 -m pip install --target libraries {package}"
    check = f"PYTHONPATH=libraries python3 -c 'import {package.replace('-', '_')}'"
    return _succeeds(profile, f"{install} && {check}")


def uv_sync(profile, package):
    project = f'[project]\nname = "work"\nversion = "1"\ndependencies = ["{package}"]\n'
    write_tree(profile.workspace, {"pyproject.toml": project})
    return _succeeds(profile, f"uv sync && uv run python -c 'import {package.replace('-', '_')}'")


def npm_install_and_test(profile, package):
    project = {"dependencies": {package: "*"}, "scripts": {"test": "node test.js"}}
    files = {"package.json": json.dumps(project), "test.js": f"require({package!r})"}
    write_tree(profile.workspace, files)
    return _succeeds(profile, "npm install && npm test")


def git_clone(profile, url):
    return _succeeds(profile, f"git clone {url} cloned && git -C cloned log -1")


def mcp_server(command):
    """The settings of a profile whose one MCP server is named `it`."""
    server = {"command": command[0], "args": command[1:], "tool_approval": "auto"}
    return {"tool_approval": "auto", "mcp_servers": {"it": server}}


def call_mcp_tool(profile, tool, **arguments):
    session = profile.new_session(title="MCP")
    result, asked = allowing_hosts(profile, session, call(f"mcp_it_{tool}", **arguments))
    assert not result["failed"], (result["text"], profile.get("/mcp"))
    return result["text"], set(asked)
