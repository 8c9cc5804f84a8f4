-- How far a keyword's range has evolved from the one in the keyword file.
CREATE TABLE referee_shifts (keyword TEXT PRIMARY KEY, shift INTEGER NOT NULL) WITHOUT ROWID;

-- Verdicts on submissions. The seed and the counts give the draws again.
CREATE TABLE verdicts (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    address TEXT NOT NULL,
    at INTEGER NOT NULL,
    seed TEXT NOT NULL,   -- an integer of any size
    counts TEXT NOT NULL  -- JSON: [[place, keyword, low, high, occurrences], ...]
);
CREATE INDEX verdicts_by_address ON verdicts (address);
