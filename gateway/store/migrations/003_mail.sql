-- Mail on its way in and out. Ids are never used twice: the daemon holds them in memory.

CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    peer_trusted INTEGER NOT NULL,
    mail_from TEXT NOT NULL,
    recipients TEXT NOT NULL,  -- one a line
    attempts INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL DEFAULT 'waiting',  -- or 'parked', or 'returned' by the shell
    error TEXT NOT NULL DEFAULT '',
    digest TEXT,  -- a large message is in the file store,
    raw BLOB      -- a small one here
);
CREATE INDEX inbox_returned ON inbox (id) WHERE state = 'returned';

-- What stays of each outgoing mail, so that a bounce can be traced to it.
CREATE TABLE letters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    recipient TEXT NOT NULL,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    about TEXT NOT NULL,
    failed INTEGER,  -- when the relay refused it, or we gave up
    refusal TEXT,    -- the meaning of the relay's refusal, until it is acted on
    bounced INTEGER,
    bounce TEXT
);
CREATE INDEX letters_refused ON letters (id) WHERE refusal IS NOT NULL;
CREATE INDEX letters_troubled ON letters (id) WHERE failed IS NOT NULL OR bounced IS NOT NULL;

-- The letters that the relay has not taken.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,  -- the letter's
    lane INTEGER NOT NULL,
    since INTEGER NOT NULL,
    due INTEGER DEFAULT 0,  -- NULL once it has failed
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT '',
    size INTEGER NOT NULL,
    splices TEXT NOT NULL,  -- JSON: where in the content stored files go
    content BLOB NOT NULL
);
CREATE INDEX outbox_by_turn ON outbox (lane, due);
