"""Real packages in a sandbox, from the indexes that this machine is configured to use."""

import os

import pytest

from tests.support import real_work
from tests.support.agent import make_repository
from tests.support.server import Server

pytestmark = pytest.mark.timeout(400)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """With this machine's home folder and variables, where its mirrors and proxy are set."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("HATSTAND_")}
    server = Server(tmp_path_factory.mktemp("packages"), own | {"PATH": real_work.PATH_WITH_UV})
    yield server.start()
    server.stop()


@pytest.fixture
def profile(make_profile):
    return make_profile(config={"tool_approval": "auto"})


@pytest.mark.parametrize(
    ("install", "package"),
    [
        (real_work.pip_install, "six"),
        (real_work.uv_sync, "six"),
        (real_work.npm_install_and_test, "is-number"),
    ],
)
def test_a_package_is_installed(profile, install, package):
    assert install(profile, package)


@pytest.mark.skipif("REAL_GIT_URL" not in os.environ, reason="REAL_GIT_URL names no repository")
def test_git_clones_over_https(profile):
    assert real_work.git_clone(profile, os.environ["REAL_GIT_URL"])


def test_an_mcp_server_is_started_by_npx(make_profile):
    command = ["npx", "-y", "@modelcontextprotocol/server-memory"]
    profile = make_profile(config=real_work.mcp_server(command))
    text, asked = real_work.call_mcp_tool(profile, "read_graph")
    assert "entities" in text and asked


def test_an_mcp_server_is_started_by_uvx(make_profile):
    profile = make_profile(config=real_work.mcp_server(["uvx", *real_work.GIT_SERVER]))
    make_repository(profile.workspace, {"notes.txt": ""})
    text, asked = real_work.call_mcp_tool(profile, "git_status", repo_path=str(profile.workspace))
    assert "On branch main" in text and asked
