-- Search, and what the pages and harvesters need to remember.

-- Derived. The rowid is the paper's key. The columns hold terms that search_terms.py has made.
DROP TABLE search;
CREATE VIRTUAL TABLE search USING fts5 (
    title, authors, abstract, keywords, funding, journal, tags, tokenize = "ascii tokenchars '_'"
);

-- Derived. The full texts' index, and the terms that it was given for each.
CREATE VIRTUAL TABLE text_search USING fts5 (text, content = '', tokenize = "ascii tokenchars '_'");
CREATE TABLE text_terms (
    paper INTEGER PRIMARY KEY,
    checksum INTEGER NOT NULL,  -- of the full text
    compressed BLOB NOT NULL
);

-- Papers that are indexed when the archive is next opened.
CREATE TABLE search_due (paper INTEGER PRIMARY KEY);
INSERT INTO search_due SELECT key FROM papers WHERE state != 'removed';

-- The references of a version that a later one has replaced, as a JSON list of texts.
CREATE TABLE earlier_references (
    paper INTEGER NOT NULL,
    version INTEGER NOT NULL,
    entries TEXT NOT NULL,
    PRIMARY KEY (paper, version),
    FOREIGN KEY (paper, version) REFERENCES versions ON DELETE CASCADE
);

-- For feeds.
CREATE INDEX replacements_by_date ON versions (dated, paper) WHERE version > 1;

-- Categories and groups that a paper was once listed in, whose harvesters must hear that it left.
CREATE TABLE former_shelves (
    shelf TEXT NOT NULL,
    paper INTEGER NOT NULL REFERENCES papers,
    PRIMARY KEY (shelf, paper)
) WITHOUT ROWID;

-- Unsubscribe tokens that were used, with what they stopped but not for whom.
CREATE TABLE spent_tokens (
    token TEXT PRIMARY KEY,
    list TEXT NOT NULL,
    choices TEXT NOT NULL,  -- one a line
    expires INTEGER         -- set by the next `tidy`
) WITHOUT ROWID;
