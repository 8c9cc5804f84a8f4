-- What papers cite, and what was imported.

-- A reference that names several papers of the archive has a row for each, from `extra` 0 up.
CREATE TABLE refs (
    citing INTEGER NOT NULL,
    position INTEGER NOT NULL,
    extra INTEGER NOT NULL,
    text TEXT NOT NULL,
    cited INTEGER,  -- NULL until it is resolved
    PRIMARY KEY (citing, position, extra)
) WITHOUT ROWID;
CREATE INDEX refs_by_cited ON refs (cited) WHERE cited IS NOT NULL;

-- The archive's prefix at the time when a paper's references were written.
CREATE TABLE bibliographies (paper INTEGER PRIMARY KEY REFERENCES papers, prefix TEXT NOT NULL);

CREATE TABLE ref_total (total INTEGER NOT NULL);
INSERT INTO ref_total VALUES (0);

-- Derived. A mark is the hash of an id, a DOI, a volume and page, or a phrase of a title.
CREATE TABLE marks (
    mark INTEGER NOT NULL,
    paper INTEGER NOT NULL,
    surname TEXT NOT NULL,  -- if the mark needs the first author's name beside it
    PRIMARY KEY (mark, paper)
) WITHOUT ROWID;
CREATE INDEX marks_by_paper ON marks (paper);

-- Derived. Marks in references that no paper has answered to yet.
CREATE TABLE wanted_marks (
    mark INTEGER NOT NULL,
    citing INTEGER NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (mark, citing, position)
) WITHOUT ROWID;

-- Hashes of the record that was last imported for a paper, and of what that left behind.
CREATE TABLE imports (
    paper INTEGER PRIMARY KEY REFERENCES papers,
    record INTEGER NOT NULL,
    state INTEGER NOT NULL,
    owners INTEGER NOT NULL
);
