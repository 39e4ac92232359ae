-- What earlier imports brought, so that the next one does not bring back what was since deleted.
CREATE TABLE imported (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    profile TEXT,
    detail TEXT NOT NULL,  -- JSON
    PRIMARY KEY (kind, key)
) WITHOUT ROWID;
