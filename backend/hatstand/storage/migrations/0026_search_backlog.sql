-- Messages that are stored, and whose words have yet to reach the search index.
CREATE TABLE search_backlog (
    message_id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    version INTEGER NOT NULL DEFAULT (random()),  -- another each time that the message changes
    passages_done INTEGER NOT NULL DEFAULT 0
);

-- A merge that is asked for joins any two segments of one size.
INSERT INTO search_titles (search_titles, rank) VALUES ('usermerge', 2);
INSERT INTO search_messages (search_messages, rank) VALUES ('usermerge', 2);
