CREATE TABLE workflow_sources (
    id TEXT PRIMARY KEY,
    repository TEXT NOT NULL,
    branch TEXT NOT NULL,
    folder TEXT NOT NULL,
    interval_seconds INTEGER NOT NULL,
    checked_at REAL,
    synced_at REAL,
    error TEXT,
    warnings TEXT NOT NULL,  -- JSON
    UNIQUE (repository, branch, folder)
);

CREATE TABLE workflows (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    source_id TEXT REFERENCES workflow_sources,
    inbox_item_id TEXT,  -- the notice that it has unbound references
    definition TEXT NOT NULL  -- JSON, with the steps
);
CREATE INDEX workflows_by_name ON workflows (name);
CREATE INDEX workflows_of_source ON workflows (source_id) WHERE source_id IS NOT NULL;

CREATE TABLE profile_mappings (
    reference TEXT PRIMARY KEY,
    profile TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE recent_profiles (
    context TEXT PRIMARY KEY,
    profiles TEXT NOT NULL DEFAULT '[]',
    changes INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
INSERT INTO recent_profiles (context) VALUES ('task_create'), ('task_session'), ('quick_chat');

-- board/tasks/records.py explains the columns.
CREATE TABLE tasks (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    workflow_id TEXT NOT NULL REFERENCES workflows (id),
    step_id TEXT NOT NULL,
    position REAL NOT NULL,
    title TEXT NOT NULL,
    profile TEXT NOT NULL,
    profile_source TEXT NOT NULL,
    repository TEXT,
    base_branch TEXT,
    branch TEXT,
    workspace TEXT NOT NULL,
    worktree TEXT,
    primary_session_id TEXT,
    run_id TEXT,
    turn_started INTEGER NOT NULL,
    auto_moves INTEGER NOT NULL,
    queued_at REAL,
    hold TEXT,
    admission TEXT,
    signal TEXT,
    revision INTEGER NOT NULL,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    completed_at REAL,
    archived_at REAL,
    note TEXT NOT NULL,
    description TEXT NOT NULL
);
CREATE INDEX tasks_in_step ON tasks (step_id, position, number) WHERE archived_at IS NULL;
CREATE INDEX tasks_by_age ON tasks (step_id, updated_at) WHERE archived_at IS NULL;
CREATE INDEX tasks_queued ON tasks (step_id, queued_at) WHERE queued_at IS NOT NULL;
CREATE INDEX tasks_held ON tasks (workflow_id) WHERE hold IS NOT NULL;
CREATE INDEX tasks_of_workflow ON tasks (workflow_id, step_id);
CREATE INDEX tasks_archived ON tasks (workflow_id, archived_at, number)
    WHERE archived_at IS NOT NULL;

-- Holds text that sessions/words.py has folded. The rowid is the task's number.
CREATE VIRTUAL TABLE task_search USING fts5(words, tokenize = 'ascii', prefix = '1 2 3');

-- Kept by triggers, so that neither a board nor a WIP check counts rows.
CREATE TABLE step_counts (
    step_id TEXT PRIMARY KEY,
    workflow_id TEXT NOT NULL REFERENCES workflows (id) ON DELETE CASCADE,
    admitted INTEGER NOT NULL,
    queued INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX step_counts_of_workflow ON step_counts (workflow_id);

CREATE TRIGGER count_new_task AFTER INSERT ON tasks WHEN new.archived_at IS NULL BEGIN
    INSERT INTO step_counts
    VALUES (new.step_id, new.workflow_id, new.queued_at IS NULL, new.queued_at IS NOT NULL)
    ON CONFLICT DO UPDATE
    SET admitted = admitted + excluded.admitted, queued = queued + excluded.queued;
END;
CREATE TRIGGER count_deleted_task AFTER DELETE ON tasks WHEN old.archived_at IS NULL BEGIN
    UPDATE step_counts
    SET admitted = admitted - (old.queued_at IS NULL), queued = queued - (old.queued_at IS NOT NULL)
    WHERE step_id = old.step_id;
END;
CREATE TRIGGER count_moved_task AFTER UPDATE OF step_id, queued_at, archived_at ON tasks BEGIN
    UPDATE step_counts
    SET admitted = admitted - (old.queued_at IS NULL), queued = queued - (old.queued_at IS NOT NULL)
    WHERE step_id = old.step_id AND old.archived_at IS NULL;
    INSERT INTO step_counts
    SELECT new.step_id, new.workflow_id, new.queued_at IS NULL, new.queued_at IS NOT NULL
    WHERE new.archived_at IS NULL
    ON CONFLICT DO UPDATE
    SET admitted = admitted + excluded.admitted, queued = queued + excluded.queued;
END;

CREATE TABLE step_visits (
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    step_id TEXT NOT NULL,
    entries INTEGER NOT NULL,
    session_id TEXT,  -- the session that the step last used
    PRIMARY KEY (task_id, step_id)
) WITHOUT ROWID;

CREATE TABLE task_history (
    id INTEGER PRIMARY KEY,
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    detail TEXT NOT NULL,  -- JSON
    created_at REAL NOT NULL
);
CREATE INDEX task_history_of_task ON task_history (task_id, id);

-- The agent of a retired session that is yet to be confirmed as stopped.
CREATE TABLE stop_intents (
    session_id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    task_id TEXT NOT NULL,
    run_id TEXT,
    pending INTEGER NOT NULL  -- an attempt is due or under way
) WITHOUT ROWID;
