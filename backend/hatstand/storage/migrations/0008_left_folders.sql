-- What deleted tasks left in the data folder, so that it can be erased with their profile.
CREATE TABLE left_folders (
    task_id TEXT PRIMARY KEY,
    profile TEXT NOT NULL
) WITHOUT ROWID;
