-- The queue of DOIs. A paper gets its row from the daemon, and only where [doi] is set.

CREATE TABLE dois (
    paper INTEGER PRIMARY KEY,
    doi TEXT NOT NULL DEFAULT '',         -- once DataCite has taken it
    sent TEXT NOT NULL DEFAULT '',        -- a hash of the record that it took last
    revision INTEGER NOT NULL DEFAULT 0,  -- counts the changes to the paper
    due INTEGER DEFAULT 0,                -- NULL while DataCite's record is up to date
    attempts INTEGER NOT NULL DEFAULT 0,
    failing_since INTEGER,
    error TEXT NOT NULL DEFAULT ''
);
CREATE INDEX dois_by_turn ON dois (due) WHERE due IS NOT NULL;

-- Whatever changes a paper or one of its versions sets `changed`.
CREATE TRIGGER queue_doi AFTER UPDATE OF changed, state ON papers BEGIN
    UPDATE dois SET revision = revision + 1, due = 0 WHERE paper = new.key;
END;
