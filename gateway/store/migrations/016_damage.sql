-- Damaged files, and backups that know what they are.

-- Files that were missing, or did not match their hash, when they were last read.
CREATE TABLE damaged_files (
    digest TEXT PRIMARY KEY,
    fault TEXT NOT NULL,
    told INTEGER  -- when the operators were
) WITHOUT ROWID;

-- `backup` adds a row to the copy, and the first start from that copy deletes it.
CREATE TABLE backup_marks (
    made INTEGER NOT NULL,
    gap_left INTEGER NOT NULL DEFAULT 0  -- in the numbers
);

-- The lowest number that a series may still give, where that is not the one after its last paper.
CREATE TABLE number_floors (
    series TEXT PRIMARY KEY COLLATE NOCASE,  -- an id with * for the number, such as '2027/*'
    number INTEGER NOT NULL
) WITHOUT ROWID;
