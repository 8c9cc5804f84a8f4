-- Requests under way, limits on senders, and the schedule.

-- A request that waits for the reply to a mail which carries its token.
CREATE TABLE pending (
    token TEXT PRIMARY KEY,
    address TEXT NOT NULL,
    expires INTEGER NOT NULL,
    proven INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    request TEXT NOT NULL  -- JSON
);
CREATE INDEX pending_by_size ON pending (proven, address, bytes);

-- The mails that have come of a submission that is sent in several.
CREATE TABLE instalments (
    address TEXT NOT NULL,
    series TEXT NOT NULL,
    number INTEGER NOT NULL,
    token TEXT NOT NULL REFERENCES pending ON DELETE CASCADE,
    PRIMARY KEY (address, series, number)
) WITHOUT ROWID;
CREATE INDEX instalments_by_token ON instalments (token);

-- Submissions for moderators. Once one is decided, only the decision is kept.
CREATE TABLE held (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    address TEXT,
    chased INTEGER NOT NULL,
    decision TEXT CHECK (decision IN ('approved', 'rejected', 'dropped')),
    submission TEXT,  -- JSON
    text TEXT
);
CREATE INDEX held_by_decision ON held (decision);

-- Messages that were handled, under a keyed hash of From and Message-ID.
CREATE TABLE seen (
    key INTEGER PRIMARY KEY,
    content INTEGER NOT NULL,
    proven INTEGER NOT NULL,
    at INTEGER NOT NULL,
    outcome TEXT NOT NULL
);

-- What was sent today, under a keyed hash of the address and the kind of allowance.
CREATE TABLE allowances (
    key INTEGER PRIMARY KEY,
    day INTEGER NOT NULL,
    granted_until INTEGER NOT NULL,
    sent INTEGER NOT NULL,
    papers INTEGER NOT NULL,
    idle_rounds INTEGER NOT NULL,
    last_request INTEGER NOT NULL
);

-- Troubles that the operators have been told of.
CREATE TABLE alarms (trouble TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;

-- When each job last began a run that it finished, by the schedule.
CREATE TABLE jobs (name TEXT PRIMARY KEY, ran INTEGER NOT NULL) WITHOUT ROWID;

-- Replies to `forget`, whose records are erased once they have left.
CREATE INDEX farewells ON letters (about) WHERE about = 'farewell';
