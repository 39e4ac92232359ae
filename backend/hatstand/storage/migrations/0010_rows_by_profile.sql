-- Making, exporting or erasing a profile looks for the rows that go by its name.
CREATE INDEX sessions_by_age ON sessions (profile, created_at);
CREATE INDEX runs_of_profile ON runs (profile);
CREATE INDEX inbox_of_profile ON inbox (profile);
CREATE INDEX tasks_of_profile ON tasks (profile);
CREATE INDEX imported_of_profile ON imported (profile);
CREATE INDEX left_folders_of_profile ON left_folders (profile);

CREATE INDEX tasks_with_worktree ON tasks (id) WHERE worktree IS NOT NULL;
