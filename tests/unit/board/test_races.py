"""Late callbacks, failed stops and faults in the middle of a switch."""

import time

import pytest

from hatstand.board.tasks import history
from hatstand.errors import Conflict
from hatstand.runs import store as runs
from hatstand.runtimes.protocol import Verdict
from tests.support.board import APPROVED_NEXT, NEXT, step
from tests.support.board_stage import Stage
from tests.support.waiting import until


@pytest.fixture
def stage(tmp_path):
    stage = Stage(tmp_path)
    yield stage
    stage.close()


def place(stage, task_id, workflow):
    return workflow.step(stage.board.tasks.get(task_id).step_id).name


def primary(stage, task_id):
    return stage.board.tasks.get(task_id).primary_session_id


def test_an_old_run_is_ignored_once_its_session_has_resumed(stage):
    workflow = stage.workflow(step("One", "a", end="park", auto="one", then=NEXT), step("Two", "b"))
    task = stage.task(workflow)
    old = stage.end_turn(primary(stage, task))
    stage.board.tasks.move(task, workflow.steps[0].id)
    stage.report_again(old)
    stage.report_again(old, start_failed=True)
    with pytest.raises(Conflict):
        stage.call_tool(old, "move_task", step="Two")
    assert (place(stage, task, workflow), stage.line_up(task)) == ("One", "a* running, b completed")


@pytest.mark.parametrize("ending", ["completed", "unstarted", "crash"])
def test_the_end_of_a_run_that_was_told_to_stop_changes_nothing(stage, ending):
    one = step("One", "a", auto="one", then=NEXT, cancel_triggers_turn_complete=True)
    workflow = stage.workflow(one, step("Two"))
    a1 = primary(stage, task := stage.task(workflow))
    stage.settle()
    stage.ignores_cancel = True
    stage.add(task, "b", handoff_from=a1, prompt="take over")
    assert stage.heard == ["one"]  # The heir waits for the old agent to stop.
    stage.crash() if ending == "crash" else stage.end_turn(a1, ending)
    until(lambda: stage.heard == ["one", "take over"])
    assert (place(stage, task, workflow), stage.line_up(task)) == (
        "One",
        "a waiting_for_input, b* running",
    )
    assert stage.services.inbox.count() == 0


def test_a_completion_that_is_delivered_twice_moves_once(stage):
    workflow = stage.workflow(step("One", auto="one", then=NEXT), step("Two", then=NEXT), step("3"))
    task = stage.task(workflow)
    stage.report_again(stage.end_turn(primary(stage, task)))
    assert place(stage, task, workflow) == "Two"


def test_a_fault_after_the_queue_transfer_rolls_the_whole_switch_back(stage):
    workflow = stage.workflow(step("One", "a", auto="one", then=NEXT), step("Two", "b", auto="two"))
    a1 = primary(stage, task := stage.task(workflow))
    queued = [stage.runs.send(a1, text).id for text in ("m1", "m2")]
    stage.rows(
        "CREATE TRIGGER fault BEFORE INSERT ON task_history WHEN new.kind = 'moved'"
        " BEGIN SELECT raise(ABORT, 'staged fault'); END"
    )
    stage.end_turn(a1)
    assert (place(stage, task, workflow), stage.line_up(task)) == ("One", "a* running")
    assert [runs.get(stage.db.read(), run).session_id for run in queued] == [a1, a1]
    assert (stage.heard, stage.stop_attempts) == (["one", "m1"], [])
    assert "staged fault" in stage.board.tasks.get(task).hold.message


def test_a_candidate_that_ends_before_the_commit_is_passed_over(stage, monkeypatch):
    workflow = stage.workflow(step("One", "a"), step("Two", "b"))
    task = stage.task(workflow)
    stage.add(task, "a")
    b1, write = stage.add(task, "b"), stage.db.write

    def end_it_first():
        monkeypatch.undo()
        stage.board.launches.end(task, b1)
        return write()

    monkeypatch.setattr(stage.db, "write", end_it_first)
    stage.board.tasks.move(task, workflow.steps[1].id)
    assert stage.line_up(task) == "a completed, b cancelled, b* created"


def test_a_failed_stop_leaves_the_switch_standing_and_is_retried_even_after_a_restart(stage):
    workflow = stage.workflow(step("One", "a", auto="one", then=NEXT), step("Two", "b", auto="two"))
    a1 = primary(stage, task := stage.task(workflow))
    stage.stops_fail = True
    stage.end_turn(a1)
    assert (stage.line_up(task), stage.heard) == ("a completed, b* running", ["one", "two"])
    until(lambda: stage.stop_attempts == [a1, a1])
    stage.crash()
    assert len(stage.rows("SELECT * FROM stop_intents")) == 1
    stage.stops_fail = False
    until(lambda: not stage.rows("SELECT * FROM stop_intents"))
    assert stage.heard == ["one", "two"]


def test_a_stop_that_failed_does_not_hit_the_session_once_it_has_resumed(stage):
    workflow = stage.workflow(step("One", "a", end="park", auto="one", then=NEXT), step("Two", "b"))
    a1 = primary(stage, task := stage.task(workflow))
    stage.stops_fail = True
    stage.end_turn(a1)
    stage.board.tasks.move(task, workflow.steps[0].id)
    until(lambda: stage.heard == ["one", "one"])
    assert stage.rows("SELECT * FROM stop_intents") == []


def test_a_failed_write_of_recent_use_does_not_fail_the_launch(stage):
    task = stage.task(stage.workflow(step("One")))
    stage.rows(
        "CREATE TRIGGER f BEFORE UPDATE ON recent_profiles BEGIN SELECT raise(ABORT, ''); END"
    )
    stage.add(task, "b")
    assert (stage.line_up(task), stage.board.recent.get().task_session) == ("b* created", [])


def test_idle_tasks_are_archived_after_their_steps_hours(stage):
    workflow = stage.workflow(step("Done", auto_archive_after_hours=2))
    idle, busy = stage.task(workflow), stage.task(workflow)
    stage.add(busy, "a", prompt="work")
    for hours, expected in [(1.9, [False, False]), (2.1, [True, False])]:
        stage.board.archive.archive_idle(time.time() + hours * 3600)
        assert [bool(stage.board.tasks.get(t).archived_at) for t in (idle, busy)] == expected


def test_a_source_is_synced_again_only_after_its_interval(stage, tmp_path):
    first = stage.board.sync.add(str(tmp_path / "missing"), "", "flows", 300)
    for seconds, is_due in [(290, False), (310, True)]:
        stage.board.sync.run_due(first.checked_at + seconds)
        assert (stage.board.sync.get(first.id).checked_at > first.checked_at) == is_due


def test_opening_a_board_and_moving_a_task_take_no_more_work_with_a_thousand_tasks(stage):
    def database_steps(tasks):
        workflow = stage.workflow(step("Todo"), step("Doing", wip_limit=5), step("Done"))
        with stage.db.write():
            task = [stage.task(workflow) for _ in range(tasks)][-1]
        steps = []
        stage.db.read().set_progress_handler(lambda: steps.append(1), 10)
        for each in workflow.steps:
            stage.board.services.cards.in_step(each.id, 15)
        for each in reversed(workflow.steps):
            stage.board.tasks.move(task, each.id)
        stage.db.read().set_progress_handler(None, 0)
        return len(steps)

    assert database_steps(1000) < database_steps(20) * 1.2


def test_a_restored_task_waits_for_the_same_approval_as_before(stage):
    one = step("One", auto="go", then=APPROVED_NEXT, wip_limit=1)
    workflow = stage.workflow(one, step("Two", allow_manual_move=False))
    task = stage.task(workflow)
    stage.end_turn(primary(stage, task))
    stage.board.archive.archive(task)
    assert stage.services.inbox.count() == 0
    other = stage.task(workflow)
    stage.board.archive.restore(task)
    stage.end_turn(primary(stage, other))
    stage.board.archive.archive(other)
    assert not stage.board.tasks.get(task).queued
    [item] = stage.services.inbox.page().items
    stage.services.inbox.decide(item.id, Verdict(True))
    assert place(stage, task, workflow) == "Two"


def test_an_agent_that_chose_a_step_now_removed_does_not_get_the_usual_move(stage):
    review = step("Review", auto="go", then=NEXT)
    workflow = stage.workflow(review, step("Ship"), step("Rework"))
    task = stage.task(workflow)
    stage.settle()
    stage.call_tool(stage.turns[primary(stage, task)][0], "move_task", step="Rework")
    kept = [{**vars(each)} for each in workflow.steps[:2]]
    stage.board.workflows.replace(workflow.id, {"name": "Flow", "steps": kept})
    stage.end_turn(primary(stage, task))
    assert place(stage, task, workflow) == "Review"
    assert [item.kind for item in stage.services.inbox.page().items] == ["your_turn"]


def test_erasing_a_profile_frees_its_slots_and_leaves_the_failures_of_others(stage):
    failed = stage.task(stage.workflow(step("One", auto="go")))
    stage.end_turn(primary(stage, failed), "failed")  # “It broke.” holds the letter b.
    limited = stage.workflow(step("One", wip_limit=1))
    stage.board.tasks.create("b", title="Erased", workflow_id=limited.id)
    queued = stage.task(limited)
    stage.services.lifecycle.begin_erasing("b")
    stage.services.lifecycle.finish_erasing()
    assert stage.board.tasks.get(failed).hold.kind == "failure"
    assert history.page(stage.db.read(), failed, 1, None).entries[0].kind == "failure"
    assert not stage.board.tasks.get(queued).queued
