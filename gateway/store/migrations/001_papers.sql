-- Papers and their versions. Times are seconds since the epoch.

CREATE TABLE papers (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE COLLATE NOCASE,
    imported INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('public', 'withdrawn', 'removed')),
    latest INTEGER NOT NULL,
    submitted INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    categories TEXT NOT NULL,             -- separated by spaces, primary first
    journal_ref TEXT NOT NULL,
    doi TEXT NOT NULL,
    notice TEXT NOT NULL DEFAULT '',      -- why it was removed
    corrected INTEGER NOT NULL DEFAULT 0  -- a moderator chose its categories
);
CREATE INDEX papers_by_date ON papers (submitted, state);
CREATE INDEX papers_by_change ON papers (changed);

-- Never updated. A removed paper has none.
CREATE TABLE versions (
    paper INTEGER NOT NULL REFERENCES papers,
    version INTEGER NOT NULL,
    dated INTEGER NOT NULL,
    title TEXT NOT NULL,
    authors TEXT NOT NULL,  -- one a line
    abstract TEXT NOT NULL,
    comments TEXT NOT NULL,
    report_no TEXT NOT NULL,
    license TEXT NOT NULL,
    withdrawal TEXT NOT NULL,  -- the reason, if this version withdraws the paper
    files TEXT NOT NULL,       -- JSON: [[name, digest, size], ...]
    PRIMARY KEY (paper, version)
);

CREATE TABLE file_uses (
    user TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (user, digest)
) WITHOUT ROWID;
CREATE INDEX file_uses_by_digest ON file_uses (digest);

CREATE TABLE released_files (digest TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TRIGGER note_released_file AFTER DELETE ON file_uses
WHEN NOT EXISTS (SELECT 1 FROM file_uses WHERE digest = old.digest) BEGIN
    INSERT OR IGNORE INTO released_files VALUES (old.digest);
END;

-- The text that was read from the files of the latest version.
CREATE TABLE full_texts (paper INTEGER PRIMARY KEY REFERENCES papers, compressed BLOB NOT NULL);

-- Derived. A paper is on the shelf of each of its categories, of their groups, and on shelf ''.
CREATE TABLE shelves (
    shelf TEXT NOT NULL,
    submitted INTEGER NOT NULL,
    paper INTEGER NOT NULL,
    PRIMARY KEY (shelf, submitted, paper)
) WITHOUT ROWID;

-- Derived. Papers on each shelf in each month (YYYY-MM), and those with their primary there.
CREATE TABLE shelf_counts (
    shelf TEXT NOT NULL,
    month TEXT NOT NULL,
    papers INTEGER NOT NULL,
    primaries INTEGER NOT NULL,
    PRIMARY KEY (shelf, month)
) WITHOUT ROWID;

-- Derived. The rowid is the paper's key. First letters are indexed for authors' initials.
CREATE VIRTUAL TABLE search USING fts5 (
    title, authors, abstract, tags, tokenize = 'porter unicode61 remove_diacritics 2', prefix = 1
);
