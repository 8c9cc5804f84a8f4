-- Owners, subscribers, and what they are mailed.

CREATE TABLE people (
    address TEXT PRIMARY KEY,
    reports INTEGER,   -- 1 wanted, 0 stopped, NULL never asked: an imported owner gets no mail
    suspended INTEGER  -- since when bounces or a complaint have stopped mailings and reports
) WITHOUT ROWID;

CREATE TABLE owners (
    paper INTEGER NOT NULL REFERENCES papers,
    address TEXT NOT NULL,
    PRIMARY KEY (paper, address)
) WITHOUT ROWID;
CREATE INDEX owners_by_address ON owners (address);

CREATE TABLE subscriptions (
    address TEXT NOT NULL,
    choice TEXT NOT NULL,  -- a category, a group, 'all', 'author:NAME' or 'find:WORDS'
    PRIMARY KEY (address, choice)
) WITHOUT ROWID;

CREATE TABLE stop_tokens (
    token TEXT PRIMARY KEY,
    address TEXT NOT NULL,
    list TEXT NOT NULL CHECK (list IN ('daily', 'reports')),
    UNIQUE (address, list)
) WITHOUT ROWID;

-- Days on which mail to an address came back as dead.
CREATE TABLE dead_bounces (
    address TEXT NOT NULL,
    day INTEGER NOT NULL,
    PRIMARY KEY (address, day)
) WITHOUT ROWID;

-- One mailing. Subscribers are served in the order of their addresses, up to `reached`.
CREATE TABLE editions (
    id INTEGER PRIMARY KEY,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    reached TEXT NOT NULL DEFAULT '',
    finished INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE news (
    paper INTEGER NOT NULL REFERENCES papers,
    kind TEXT NOT NULL CHECK (kind IN ('new', 'cross', 'replace')),
    category TEXT NOT NULL,  -- of a cross-list
    at INTEGER NOT NULL,
    edition INTEGER REFERENCES editions
);
CREATE INDEX news_by_edition ON news (edition);
CREATE INDEX news_by_paper ON news (paper);
