-- What readers have told about their taste, how they want the mailing, and where its pieces are.

CREATE TABLE likes (
    address TEXT NOT NULL,
    paper INTEGER NOT NULL REFERENCES papers,
    liked INTEGER NOT NULL,  -- 0: disliked
    at INTEGER NOT NULL,
    PRIMARY KEY (address, paper)
) WITHOUT ROWID;

CREATE TABLE mailing_options (
    address TEXT PRIMARY KEY,
    top INTEGER,  -- the most papers in a mailing
    weekly INTEGER NOT NULL DEFAULT 0,
    -- While editions are saved up for the reader: the last one that they had, and when the rest
    -- are due. A reader who goes back to daily gets the rest with the next mailing.
    served INTEGER,
    due INTEGER
) WITHOUT ROWID;

-- The bytes of a mailing's stored file that show one version of a paper.
CREATE TABLE mailing_pieces (
    digest TEXT NOT NULL,
    start INTEGER NOT NULL,
    length INTEGER NOT NULL,
    paper INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (digest, start)
) WITHOUT ROWID;
