-- More of a paper's record, the index of authors, and harvests.

-- The paper's own DOI; `doi` is the journal's. A removed paper keeps it.
ALTER TABLE papers ADD COLUMN preprint_doi TEXT NOT NULL DEFAULT '';

ALTER TABLE versions ADD COLUMN keywords TEXT NOT NULL DEFAULT '';  -- one a line
ALTER TABLE versions ADD COLUMN funding TEXT NOT NULL DEFAULT '';
ALTER TABLE versions ADD COLUMN msc_class TEXT NOT NULL DEFAULT '';
ALTER TABLE versions ADD COLUMN acm_class TEXT NOT NULL DEFAULT '';
ALTER TABLE versions ADD COLUMN authors_typed TEXT NOT NULL DEFAULT '';
-- JSON: [[name, family, given, suffix, group, orcid, affiliation], ...]; '' if the names tell all.
ALTER TABLE versions ADD COLUMN author_details TEXT NOT NULL DEFAULT '';
ALTER TABLE versions ADD COLUMN et_al INTEGER NOT NULL DEFAULT 0;
-- JSON: [name, digest, size]; '' if the version has no PDF; NULL if none has been chosen yet.
ALTER TABLE versions ADD COLUMN pdf TEXT;

-- Derived. Each spelling of an author's name, and each ORCID iD, in the papers' latest versions.
CREATE TABLE author_names (key INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);

-- Derived. The words of each name, in lower case and without accents.
CREATE TABLE author_words (
    word TEXT NOT NULL,
    name INTEGER NOT NULL,
    PRIMARY KEY (word, name)
) WITHOUT ROWID;

-- Derived.
CREATE TABLE authorships (
    name INTEGER NOT NULL,
    paper INTEGER NOT NULL,
    PRIMARY KEY (name, paper)
) WITHOUT ROWID;
CREATE INDEX authorships_by_paper ON authorships (paper);

-- Where each unfinished OAI-PMH harvest goes on.
CREATE TABLE harvests (request TEXT PRIMARY KEY, token TEXT NOT NULL) WITHOUT ROWID;
