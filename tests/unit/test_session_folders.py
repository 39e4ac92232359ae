from hatstand.sessions import folders, store
from hatstand.sessions.records import Session
from hatstand.storage.database import Database


def test_finding_the_folders_in_use_takes_no_more_steps_as_history_grows(tmp_path):
    database = Database(tmp_path)
    used = [("/a", "home"), ("/a", "home-2"), ("/a/b", "home"), (f"{tmp_path}/tasks2", "work")]

    def steps_after_adding(rounds):
        with database.write() as tx:
            for n in range(rounds):
                passed_over = [(f"{tmp_path}/tasks/{n}", "work"), ("/a", None), (None, "work")]
                for folder, name in (*used, *passed_over):
                    store.insert(
                        tx, Session(profile=name, model=None, provider=None, workspace=folder)
                    )
        steps, db = [], database.read()
        db.set_progress_handler(lambda: steps.append(1), 1)
        assert list(folders.in_use(db, tmp_path)) == used
        db.set_progress_handler(None, 1)
        return len(steps)

    assert steps_after_adding(2) >= steps_after_adding(100)
