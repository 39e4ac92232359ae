import re

from tests.support.agent import ask_anew

LARGE = {"anthropic", "apprise", "mcp", "openai", "pydantic_ai", "pywebpush", "trafilatura"}


def test_a_large_library_is_loaded_only_once_a_profile_needs_it(start_server, make_profile):
    server = start_server(env={"PYTHONPROFILEIMPORTTIME": "1"})

    def loaded():
        return LARGE & {*re.findall(r"^import time:.*\| +(\w+)", server.log, re.M)}

    for path in ("/profiles", "/sessions", "/inbox", "/openapi.json"):
        server.api.get(path)
    assert loaded() == set()
    assert ask_anew(make_profile(server=server), "Hello")["run"]["status"] == "completed"
    assert loaded() == {"openai", "pydantic_ai"}
