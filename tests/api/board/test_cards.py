"""The board as the page reads it: columns, order, search and events."""

from tests.support.board import Task, make_task, make_workflow, step
from tests.support.server import unique


def titles(page):
    return [card["title"] for card in page["tasks"]]


def test_a_board_gives_the_top_of_each_column_with_counts_and_a_cursor(a):
    workflow = make_workflow(a, step("Todo"), step("Doing", wip_limit=1))
    tasks = [Task(a, workflow, title) for title in "ABCDE"]
    for task in tasks[:2]:
        task.move("Doing")
    board = a.get(f"/workflows/{workflow['id']}/board", limit=2)
    todo, doing = board["columns"]
    assert (titles(todo), titles(doing)) == (["C", "D"], ["A", "B"])
    assert titles(a.get("/tasks", step_id=todo["step_id"], cursor=todo["next_cursor"])) == ["E"]
    assert board["counts"] == {
        todo["step_id"]: {"admitted": 3, "queued": 0},
        doing["step_id"]: {"admitted": 1, "queued": 1},
    }


def test_a_card_can_be_dropped_into_the_same_gap_again_and_again(a):
    workflow = make_workflow(a, step("Todo"))
    top, one, two, _ = (Task(a, workflow, title) for title in ("top", "one", "two", "end"))
    for _ in range(30):
        one.move("Todo", place=top.id)
        two.move("Todo", place=top.id)
    assert titles(a.get("/tasks", step_id=top["step_id"])) == ["top", "two", "one", "end"]


def test_a_move_is_announced_once_with_the_card_and_the_counts(a):
    task = make_task(a, step("Todo"), step("Done"))
    with a.events() as events:
        moved = task.move("Done")
        a.patch(task.path, title="Renamed")
        seen = []
        for event in events:
            if event.name == "task" and event.data["task"]["id"] == task.id:
                seen.append(event.data)
                if event.data["task"]["title"] == "Renamed":
                    break
    assert len(seen) == 2
    assert seen[0]["task"].items() <= moved.items()
    assert seen[0]["counts"][moved["step_id"]]["admitted"] == 1


def test_a_card_shows_its_agent_and_what_it_has_used(a, b):
    task = make_task(a, step("Work", b, auto="go")).rests()
    assert (task["profile"], task["state"]) == (b.name, "waiting_for_input")
    assert task["tokens"] > 0


def test_tasks_are_found_by_the_words_of_their_title_or_by_number(a):
    word = unique("zebra").replace("-", "")
    task = make_task(a, step("Todo"), title=f'Déployer "{word}" 部署')
    for text in (f"deplo {word}", f"{word} 部署", f'"{word}', f"#{task['number']} {word}"):
        assert [card["id"] for card in a.get("/tasks", q=text)["tasks"]] == [task.id]
    a.patch(task.path, title="Other")
    assert a.get("/tasks", q=word)["tasks"] == []


def test_an_archived_task_leaves_the_board_and_takes_no_messages_until_restored(a):
    task = make_task(a, step("Todo"))
    session = task.add(a)
    a.post(f"{task.path}/archive")
    assert titles(a.get("/tasks", step_id=task["step_id"])) == []
    assert titles(a.get("/tasks", workflow_id=task.workflow["id"], archived=True)) == [
        task["title"]
    ]
    assert a.refusal("POST", f"/sessions/{session['id']}/messages", text="hello")[0] == 409
    a.post(f"{task.path}/restore")
    assert a.ask(session, "hello")["run"]["status"] == "completed"


def test_deleting_a_task_deletes_its_sessions(a):
    task = make_task(a, step("Todo"))
    session = task.add(a)
    a.delete(task.path)
    assert (
        a.refusal("GET", task.path)[0] == a.refusal("GET", f"/sessions/{session['id']}")[0] == 404
    )


def test_a_price_that_is_set_later_reaches_the_card(a):
    task = make_task(a, step("Doing", auto="[tokens=100]")).rests()
    a.ask(task.primary, "[tokens=100][cost=1]")
    assert task["cost"] == 1
    a.patch(f"/profiles/{a.name}", prices={"custom": {"input": 0, "output": 10_000}})
    [column] = a.get(f"/workflows/{task.workflow['id']}/board")["columns"]
    assert column["tasks"][0]["cost"] == task["cost"] == a.get("/usage")["total"]["cost"] == 2
