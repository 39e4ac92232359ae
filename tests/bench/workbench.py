"""Review, subtasks, undo, the editor and the terminal, with little in them and with much."""

from pathlib import Path

from hatstand.board.tasks.subtasks import MOST_SUBTASKS
from tests.bench.crowd import edits
from tests.bench.scenes import CODE, Call, Scene, play, session_in
from tests.support.agent import call, make_repository, write_tree
from tests.support.board import Task, make_workflow, step
from tests.support.terminals import new_terminal


def run(server):
    play(server, (review, subtasks, undo, editor, terminal))


def review(api, large):
    files, lines, comments = (20, 1000, 100) if large else (1, 50, 2)

    def code(word):
        text = "".join(f"{word}_{n} = {n}\n" for n in range(lines))
        return {f"file{n}.py": text for n in range(files)}

    make_repository(api.workspace, {"README.md": ""})
    workflow = make_workflow(api, step("Work", auto="Go"))
    task = Task(api, workflow, repository=str(api.workspace)).rests()
    write_tree(Path(task["worktree"]), code("total"))
    path = f"{task.path}/review-comments"
    places = iter(range(comments))

    def comment():
        n = next(places)
        api.post(path, path=f"file{n % files}.py", line=n * lines // comments + 1, text="Why?")

    yield Call("Add a review comment, in a diff of 50 and 20,000 lines", comment, comments)
    yield Call("List 2 and 100 of them", lambda: api.get(path))
    start = f"/board/task/{task.id}"
    last = ".files-change:last-of-type .review-comment"
    yield Scene("Page: that diff with its comments", start, [f"{start}?tab=changes"], last)
    form, start = ".review-form textarea", f"{start}?tab=changes"
    yield Scene("Page: write another", start, [".diff-pick"], form, form)


def subtasks(api, large):
    task = Task(api, make_workflow(api, step("Idle")))
    parts = [{"title": f"Part {n}", "after": [n] if n else []} for n in range(MOST_SUBTASKS)]
    what = f"Split a task into 2 and {MOST_SUBTASKS}"
    parts = parts if large else parts[:2]
    yield Call(what, lambda: api.post(f"{task.path}/subtasks", subtasks=parts), rounds=1)
    yield Scene("Page: that task", "", [f"/board/task/{task.id}"], "[data-testid=subtasks] li")


def undo(api, large):
    write_tree(api.workspace, edits(2000 if large else 2, "A line"))
    session = api.new_session(title="t")
    answer = api.ask(session, call("shell", command="sed -i s/line/row/ */*") + "[say=Done]")
    what = "Page: what a turn changed in 2 and 2,000 files"
    yield Scene(what, f"/s/{session['id']}", ["files changed"], ".files-change")
    path = f"/sessions/{session['id']}/undo"
    yield Call("Undo it", lambda: api.post(path, message_id=answer["message"]["id"]), rounds=1)


def editor(api, large):
    write_tree(api.workspace, {"code.py": CODE * (15_000 if large else 80)})
    clicks = ["Files and changes", "code.py", "Edit this file"]
    what = "Page: edit a file of 5 kB and 950 kB"
    yield Scene(what, session_in(api), clicks, ".cm-line", ".cm-content")


def terminal(api, large):
    session = api.new_session(title="t")
    with new_terminal(api, session) as screen:
        command = f"seq {100_000 if large else 100}"
        yield Call("A terminal prints 100 and 100,000 lines", lambda: screen.run(command), rounds=1)
    clicks = ["Session actions", "Terminal"]
    yield Scene("Page: return to it", f"/s/{session['id']}", clicks, ".xterm-rows span")
