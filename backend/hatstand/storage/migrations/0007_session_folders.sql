CREATE INDEX sessions_by_folder ON sessions (workspace, profile) WHERE profile IS NOT NULL;
