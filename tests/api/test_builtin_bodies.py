"""A request that is put together from encoded steps is the one that would be encoded whole."""

import pytest

from tests.api.test_builtin_strict import LOOK, MODELS, READ, of, refusals
from tests.support.agent import WIRES, call, sent
from tests.support.long_jobs import go_on


@pytest.mark.parametrize("model", MODELS[:3], ids=lambda model: model[0])
def test_a_late_step_is_sent_as_a_new_turn_would_send_it(strictly, strict, model):
    client = of(strictly, *model, max_retries=0, reasoning_effort="medium")
    session = client.new_session(title="Job")
    job = f"{READ * 3}{LOOK}{READ * 5}[status=500][at=9][times=1][say=Done]"
    assert client.ask(session, job)["run"]["status"] == "failed"
    assert go_on(client, session)["run"]["status"] == "completed"
    *_, pieced, whole = sent(strict, client)
    assert len(refusals(strict, client)) == 1
    assert pieced == whole


@pytest.mark.parametrize("wire", WIRES)
def test_a_long_sessions_next_turn_is_sent_as_after_a_change_of_settings(speaking, provider, wire):
    client, limits = speaking(wire), iter([100, 200])
    session = client.new_session(title="Long")
    client.ask(session, f"{call('list_files')}[repeat=22][say=Listed]")

    def check_the_last_request():
        reused = sent(provider, client)[-1]
        client.patch(f"/profiles/{client.name}", max_steps=next(limits))
        client.post(f"/sessions/{session['id']}/retry?wait=true")
        assert sent(provider, client)[-1] == reused
        return str(reused)

    client.ask(session, "Apples")
    client.ask(session, "Pears")
    assert "Apples" in check_the_last_request()
    apples = next(each for each in client.messages(session) if each["text"] == "Apples")
    client.ask(session, "Plums", edit=apples["id"])
    assert "Apples" not in check_the_last_request()
