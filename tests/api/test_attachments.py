import gzip
import socket

import pytest

from tests.support.waiting import until


def upload(client, session, name, content):
    path = f"/sessions/{session['id']}/attachments"
    return client.request("POST", path, params={"name": name}, data=content)


def test_an_attached_file_is_kept_with_its_message_and_reaches_the_model(work, provider):
    session = work.new_session(title="Files")
    file = upload(work, session, "..\\..\\notes.txt", b"buy lemons").json()
    work.ask(session, "read this", attachments=[file["id"]])
    assert work.messages(session)[0]["parts"][1] == file
    assert file["name"] == "notes.txt"
    assert "buy lemons" in str(provider.requests(work)[-1]["body"])


def test_a_page_that_is_attached_is_only_ever_a_download(work):
    session = work.new_session()
    file = upload(work, session, 'a"\r\nX: y.html', b"<script>1</script>").json()
    response = work.request("GET", f"/sessions/{session['id']}/attachments/{file['id']}")
    assert response.content == b"<script>1</script>"
    assert response.headers["Content-Type"] == "application/octet-stream"
    assert response.headers["Content-Disposition"].startswith("attachment")
    assert "sandbox" in response.headers["Content-Security-Policy"]


def test_a_session_cannot_use_another_sessions_attachment(work, home):
    file = upload(work, work.new_session(), "secret.txt", b"x").json()
    path = f"/sessions/{home.new_session()['id']}"
    assert home.refusal("POST", f"{path}/messages", attachments=[file["id"]])[0] == 404
    assert home.refusal("GET", f"{path}/attachments/{file['id']}")[0] == 404


def test_only_a_picture_that_is_not_packed_counts_as_one(work):
    session = work.new_session()
    webp = b"RIFF\x1a\0\0\0WEBPVP8L" + bytes(16)
    assert upload(work, session, "a", webp).json()["media_type"] == "image/webp"
    packed = upload(work, session, "a.webp.gz", gzip.compress(webp)).json()
    assert packed["media_type"] == "application/gzip"


@pytest.mark.parametrize("chunked", [False, True])
def test_an_upload_past_the_limit_is_refused_with_the_limit(work, chunked):
    content = bytes(25 * 2**20 + 1)
    response = upload(
        work, work.new_session(), "large.bin", iter([content]) if chunked else content
    )
    assert response.status_code == 413
    assert "25 MiB" in response.json()["error"]["message"]


def test_a_workflow_file_sent_in_chunks_is_not_cut_at_the_limit(work):
    chunks = iter([b"#" * 2**20, b"\nworkflows: []"])
    headers = {"Content-Type": "application/yaml"}
    assert (
        work.request("POST", "/workflows/import", headers=headers, data=chunks).status_code == 413
    )


@pytest.mark.parametrize("size", [1000, 1_000_000])
def test_an_upload_that_breaks_off_is_not_kept(server, work, size):
    session = work.new_session()["id"]
    head = (
        f"POST /api/sessions/{session}/attachments?name=a HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {server.token}\r\nContent-Length: {size}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(head.encode() + bytes(size // 2))
    kept = upload(work, {"id": session}, "b", b"whole").json()["id"]
    until(lambda: not any(server.home.glob(".hatstand-scratch-*")))
    assert [file.name for file in (server.home / "attachments" / session).iterdir()] == [kept]
