CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    color TEXT,
    profile TEXT,
    created_at REAL NOT NULL
);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    title_is_final INTEGER NOT NULL,
    profile TEXT,  -- NULL only for imported history
    model TEXT,
    provider TEXT,
    workspace TEXT,
    model_overridden INTEGER NOT NULL,
    workspace_overridden INTEGER NOT NULL,
    state TEXT NOT NULL,
    pinned INTEGER NOT NULL,
    archived INTEGER NOT NULL,
    project_id TEXT REFERENCES projects ON DELETE SET NULL,
    task_id TEXT,
    schedule_id TEXT,
    plan_mode INTEGER NOT NULL,
    mode TEXT,
    run_id TEXT,  -- the one live run
    run_status TEXT,
    context_tokens INTEGER,
    context_window INTEGER,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    deleted_at REAL,  -- set while the deletion can still be undone
    runtime_state TEXT  -- JSON that the session's runtime keeps between turns
);
CREATE INDEX sessions_newest ON sessions (archived, pinned, updated_at, id)
    WHERE deleted_at IS NULL;
CREATE INDEX sessions_of_profile ON sessions (profile, archived, pinned, updated_at, id)
    WHERE deleted_at IS NULL;
CREATE INDEX sessions_of_project ON sessions (project_id, archived, pinned, updated_at, id)
    WHERE project_id IS NOT NULL;
CREATE INDEX sessions_of_task ON sessions (task_id, created_at) WHERE task_id IS NOT NULL;
CREATE INDEX sessions_of_schedule ON sessions (schedule_id, created_at)
    WHERE schedule_id IS NOT NULL;
CREATE INDEX sessions_deleted ON sessions (deleted_at) WHERE deleted_at IS NOT NULL;

-- Messages form a tree. `shown` marks the one path from root to leaf that is the conversation.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    parent_id INTEGER,
    depth INTEGER,  -- NULL while the message waits in the queue
    shown INTEGER NOT NULL,
    role TEXT NOT NULL,
    status TEXT NOT NULL,
    model TEXT,
    run_id TEXT,
    error TEXT,
    revision INTEGER NOT NULL,
    created_at REAL NOT NULL,
    parts TEXT NOT NULL
);
CREATE INDEX messages_by_depth ON messages (session_id, depth, shown, parent_id);
CREATE INDEX messages_unfinished ON messages (run_id) WHERE status = 'streaming';

CREATE TABLE attachments (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size INTEGER NOT NULL
);
CREATE INDEX attachments_of_session ON attachments (session_id);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    profile TEXT NOT NULL,
    message_id INTEGER NOT NULL,  -- the message it answers
    client_id TEXT,
    by_person INTEGER NOT NULL,
    status TEXT NOT NULL,
    error TEXT,
    position REAL NOT NULL,  -- order in the session's queue
    created_at REAL NOT NULL,
    started_at REAL,
    ended_at REAL
);
CREATE INDEX runs_of_session ON runs (session_id, client_id);
CREATE INDEX runs_open ON runs (session_id, position) WHERE ended_at IS NULL;

CREATE TABLE inbox (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    profile TEXT,
    session_id TEXT REFERENCES sessions ON DELETE CASCADE,
    task_id TEXT,
    run_id TEXT,
    title TEXT NOT NULL,
    detail TEXT NOT NULL,  -- JSON
    decision TEXT,  -- NULL while it needs a person
    created_at REAL NOT NULL
);
CREATE INDEX inbox_open ON inbox (created_at, id) WHERE decision IS NULL;
CREATE INDEX inbox_of_session ON inbox (session_id);
CREATE INDEX inbox_of_task ON inbox (task_id) WHERE task_id IS NOT NULL;

-- Outlives its session, so that deleting a chat does not refill the day's budget.
CREATE TABLE usage (
    profile TEXT NOT NULL,
    day TEXT NOT NULL,  -- in the profile's time zone
    session_id TEXT NOT NULL,
    model TEXT NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost REAL NOT NULL,  -- US dollars, of the requests whose price is known
    unpriced_requests INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    PRIMARY KEY (profile, day, session_id, model)
) WITHOUT ROWID;
CREATE INDEX usage_of_session ON usage (session_id);
