-- A request that is answered at once has no row in the inbox, but takes a number from its sequence.
INSERT INTO sqlite_sequence (name, seq)
SELECT 'inbox', 0 WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = 'inbox');

-- Changes to a paper's daily counts that have not been added to the totals yet.
CREATE TABLE usage_pending (
    paper INTEGER NOT NULL,
    day INTEGER NOT NULL,
    investigations INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    unique_investigations INTEGER NOT NULL,
    unique_requests INTEGER NOT NULL,
    by_mail INTEGER NOT NULL,
    robots INTEGER NOT NULL,
    double_clicks INTEGER NOT NULL,
    redelivered INTEGER NOT NULL
);
