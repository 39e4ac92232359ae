CREATE INDEX tasks_by_repository ON tasks (repository, profile) WHERE repository IS NOT NULL;
