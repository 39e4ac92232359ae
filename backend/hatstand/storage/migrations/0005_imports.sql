-- What earlier imports brought, so that the next one does not bring back what was since deleted.
CREATE TABLE imported (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    profile TEXT NOT NULL,  -- empty for what is untagged
    detail TEXT NOT NULL,  -- JSON
    PRIMARY KEY (kind, key, profile)
) WITHOUT ROWID;
