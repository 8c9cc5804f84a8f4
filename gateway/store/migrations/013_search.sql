-- Search, and what the pages and harvesters need to remember.

-- Derived. The rowid is the paper's key. The columns hold terms that search_terms.py has made.
DROP TABLE search;
CREATE VIRTUAL TABLE search USING fts5 (
    title, authors, abstract, keywords, funding, journal, tags, tokenize = "ascii tokenchars '_'"
);

-- Derived. The full texts' index, and the terms that it was given for each.
CREATE VIRTUAL TABLE text_search USING fts5 (text, content = '', tokenize = "ascii tokenchars '_'");
CREATE TABLE text_terms (paper INTEGER PRIMARY KEY, compressed BLOB NOT NULL);
ALTER TABLE held ADD COLUMN terms BLOB;

-- Papers that are indexed when the archive is next opened.
CREATE TABLE search_due (paper INTEGER PRIMARY KEY);
INSERT INTO search_due SELECT key FROM papers WHERE state != 'removed';

-- The references and the full text of a version that a later one has replaced.
CREATE TABLE earlier_references (
    paper INTEGER NOT NULL,
    version INTEGER NOT NULL,
    entries TEXT NOT NULL,  -- JSON: a list of texts
    compressed BLOB,        -- as in full_texts
    PRIMARY KEY (paper, version),
    FOREIGN KEY (paper, version) REFERENCES versions ON DELETE CASCADE
);

-- Papers that have lost a mark, and whose many citations are resolved afresh by the next `tidy`.
CREATE TABLE citations_due (paper INTEGER PRIMARY KEY);

-- listings.py moves the totals instead. A statement with these triggers opens a savepoint, at which
-- FTS5 writes out its buffer: once for each paper of an import.
DROP TRIGGER usage_shelved;
DROP TRIGGER usage_unshelved;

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
