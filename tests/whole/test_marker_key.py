"""A key is planted, the product is used, and the key must turn up nowhere but at its provider."""

import gzip
import io
import json
import re
import zipfile

from tests.support.agent import call

MARKER = "sk-marker-4f9d27c1b8e6"
SHELL_MARKER = "sk-shell-marker-77aa01"


def unpacked(content):
    if zipfile.is_zipfile(io.BytesIO(content)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return b"".join(archive.read(name) for name in archive.namelist())
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def test_a_key_is_in_no_reply_event_log_export_or_tool_environment(
    start_server, make_profile, provider
):
    server = start_server(env={"OPENAI_API_KEY": SHELL_MARKER, "SOME_API_KEY": SHELL_MARKER})
    model = {"default": "fake-small", "base_url": provider.base_url("work"), "api_key": MARKER}
    work = make_profile(
        "work", {"model": model, "tool_approval": "auto"}, {"SPARE_KEY": MARKER}, server=server
    )
    (work.workspace / "leaked.txt").write_text(f"key={MARKER}\n")
    session, seen = work.new_session(), {}

    with work.events(session) as stream:
        for text in (
            call("shell", command="env; cat /proc/*/environ"),
            call("shell", command=f"cat {work.folder}/.env {work.folder}/config.yaml"),
            call("read_file", path=str(work.folder / ".env")),
            call("read_file", path="leaked.txt"),
            "[status=401]",
        ):
            seen[text] = json.dumps(result := work.ask(session, text))
        seen["events"] = str(stream.until("run", run_id=result["run"]["id"], status="failed"))
    assert "PATH=" in seen["events"] and "key=[hidden key]" in seen["events"]

    known = {"session_id": session["id"], "run_id": result["run"]["id"], "name": "work"}
    for route, methods in work.get("/openapi.json")["paths"].items():
        if "get" in methods and route != "/api/events":
            path = re.sub(r"\{(\w+)\}", lambda found: known.get(found[1], "x"), route)
            query = {"q": "key", "format": "json", "path": "leaked.txt"}
            reply = work.request("GET", f"/..{path}", params=query)
            seen[route] = unpacked(reply.content).decode(errors="replace")
    assert any("export" in route and "fake-small" in seen[route] for route in seen)
    seen["save"] = work.request("PATCH", "/profiles/work", json={"api_key": MARKER}).text
    seen["doctor"] = str(server.run("doctor"))
    seen["what the model was told"] = str([r["body"] for r in provider.requests(work)])
    server.stop()
    seen["log"] = server.log
    seen["database"] = str([file.read_bytes() for file in server.home.glob("hatstand.db*")])

    assert {request["key"] for request in provider.requests(work)} == {MARKER}
    assert [place for place, text in seen.items() if MARKER in text or SHELL_MARKER in text] == []
