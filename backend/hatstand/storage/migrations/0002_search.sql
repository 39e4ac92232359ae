-- A session's key is about its creation time in milliseconds, and the entries of its messages are
-- numbered (key << 20) + n. Reading the index backwards thus gives the newest sessions first, each
-- in one stretch, with nothing to sort.
CREATE TABLE search_sessions (
    key INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL UNIQUE
);
CREATE TABLE search_entries (
    id INTEGER PRIMARY KEY,
    message_id INTEGER NOT NULL UNIQUE
);

-- Both hold text that sessions/words.py has already folded and split.
CREATE VIRTUAL TABLE search_titles
    USING fts5(words, tokenize = 'ascii', prefix = '1 2 3', columnsize = 0);
CREATE VIRTUAL TABLE search_messages
    USING fts5(words, tokenize = 'ascii', prefix = '1 2 3', columnsize = 0);
CREATE VIRTUAL TABLE search_titles_terms USING fts5vocab(search_titles, instance);
CREATE VIRTUAL TABLE search_messages_terms USING fts5vocab(search_messages, instance);
