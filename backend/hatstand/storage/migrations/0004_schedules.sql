CREATE TABLE schedules (
    id TEXT PRIMARY KEY,
    profile TEXT NOT NULL,
    name TEXT NOT NULL,
    prompt TEXT NOT NULL,
    timing TEXT NOT NULL,  -- JSON
    skills TEXT NOT NULL,  -- JSON
    model TEXT,
    provider TEXT,
    workspace TEXT,
    paused INTEGER NOT NULL,
    runs_left INTEGER,  -- NULL for no limit
    next_run_at REAL,  -- NULL while paused, and once it has finished
    timezone TEXT,  -- the zone in which next_run_at was worked out
    created_at REAL NOT NULL
);
CREATE INDEX schedules_of_profile ON schedules (profile, created_at, id);
CREATE INDEX schedules_due ON schedules (next_run_at) WHERE next_run_at IS NOT NULL;

CREATE TABLE firings (
    id INTEGER PRIMARY KEY,
    schedule_id TEXT NOT NULL REFERENCES schedules ON DELETE CASCADE,
    fired_at REAL NOT NULL,
    cause TEXT NOT NULL,
    session_id TEXT REFERENCES sessions ON DELETE CASCADE,
    run_id TEXT,  -- NULL when no run started; then `outcome` and `error` say why
    outcome TEXT,
    error TEXT
);
CREATE INDEX firings_of_schedule ON firings (schedule_id, id);
CREATE INDEX firings_of_session ON firings (session_id);
