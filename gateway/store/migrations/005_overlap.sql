-- Derived. A negative `paper` stands for a text that is no published paper, so there is no
-- foreign key.
CREATE TABLE overlap_sketches (paper INTEGER PRIMARY KEY, sketch BLOB NOT NULL);

-- A few of each sketch's shingles, by which it is found.
CREATE TABLE overlap_marks (
    mark INTEGER NOT NULL,
    paper INTEGER NOT NULL,
    PRIMARY KEY (mark, paper)
) WITHOUT ROWID;
