-- The log of use, and its totals. Days and hours are those of UTC, counted from the epoch.

-- All that the counting rules compare lies side by side: one paper, one hour, one reader.
CREATE TABLE usage_events (
    paper INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    reader INTEGER NOT NULL,   -- a keyed hash
    at INTEGER NOT NULL,
    request INTEGER NOT NULL,  -- for the full text
    link TEXT NOT NULL,
    source TEXT NOT NULL,      -- 'mail', 'web', or 'log' for an imported access log
    left_out TEXT NOT NULL,    -- '', 'robot' or 'redelivered'; double clicks follow from the times
    times INTEGER NOT NULL,    -- how often just this happened in that second
    PRIMARY KEY (paper, hour, reader, at, request, link, source, left_out)
) WITHOUT ROWID;
CREATE INDEX usage_events_by_reader ON usage_events (reader) WHERE source = 'mail';

-- The times that the log covers: one row for each live source, and some for each access log.
CREATE TABLE usage_spans (
    source TEXT NOT NULL,
    part INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    PRIMARY KEY (source, part)
) WITHOUT ROWID;

-- Derived, as are the next three. The counts are those of gateway.usage.counting.Counts.
CREATE TABLE usage_days (
    paper INTEGER NOT NULL,
    day INTEGER NOT NULL,
    investigations INTEGER NOT NULL DEFAULT 0,
    requests INTEGER NOT NULL DEFAULT 0,
    unique_investigations INTEGER NOT NULL DEFAULT 0,
    unique_requests INTEGER NOT NULL DEFAULT 0,
    by_mail INTEGER NOT NULL DEFAULT 0,
    robots INTEGER NOT NULL DEFAULT 0,
    double_clicks INTEGER NOT NULL DEFAULT 0,
    redelivered INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (paper, day)
) WITHOUT ROWID;

CREATE TABLE usage_papers (
    paper INTEGER PRIMARY KEY,
    investigations INTEGER NOT NULL DEFAULT 0,
    requests INTEGER NOT NULL DEFAULT 0,
    unique_investigations INTEGER NOT NULL DEFAULT 0,
    unique_requests INTEGER NOT NULL DEFAULT 0,
    by_mail INTEGER NOT NULL DEFAULT 0,
    robots INTEGER NOT NULL DEFAULT 0,
    double_clicks INTEGER NOT NULL DEFAULT 0,
    redelivered INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX usage_papers_by_requests ON usage_papers (requests DESC);

CREATE TABLE usage_archive (
    day INTEGER PRIMARY KEY,
    investigations INTEGER NOT NULL DEFAULT 0,
    requests INTEGER NOT NULL DEFAULT 0,
    unique_investigations INTEGER NOT NULL DEFAULT 0,
    unique_requests INTEGER NOT NULL DEFAULT 0,
    by_mail INTEGER NOT NULL DEFAULT 0,
    robots INTEGER NOT NULL DEFAULT 0,
    double_clicks INTEGER NOT NULL DEFAULT 0,
    redelivered INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE usage_shelves (
    shelf TEXT NOT NULL,
    month TEXT NOT NULL,
    investigations INTEGER NOT NULL DEFAULT 0,
    requests INTEGER NOT NULL DEFAULT 0,
    unique_investigations INTEGER NOT NULL DEFAULT 0,
    unique_requests INTEGER NOT NULL DEFAULT 0,
    by_mail INTEGER NOT NULL DEFAULT 0,
    robots INTEGER NOT NULL DEFAULT 0,
    double_clicks INTEGER NOT NULL DEFAULT 0,
    redelivered INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (shelf, month)
) WITHOUT ROWID;

-- A paper takes its counts along from shelf to shelf.
CREATE INDEX shelves_by_paper ON shelves (paper);
CREATE VIEW usage_moves (shelf, paper, sign) AS SELECT '', 0, 0;
CREATE TRIGGER usage_moved INSTEAD OF INSERT ON usage_moves BEGIN
    INSERT INTO usage_shelves
    SELECT new.shelf, strftime('%Y-%m', day * 86400, 'unixepoch'), new.sign * investigations,
        new.sign * requests, new.sign * unique_investigations, new.sign * unique_requests,
        new.sign * by_mail, new.sign * robots, new.sign * double_clicks, new.sign * redelivered
    FROM usage_days WHERE paper = new.paper
    ON CONFLICT DO UPDATE SET
        investigations = investigations + excluded.investigations,
        requests = requests + excluded.requests,
        unique_investigations = unique_investigations + excluded.unique_investigations,
        unique_requests = unique_requests + excluded.unique_requests,
        by_mail = by_mail + excluded.by_mail,
        robots = robots + excluded.robots,
        double_clicks = double_clicks + excluded.double_clicks,
        redelivered = redelivered + excluded.redelivered;
END;
CREATE TRIGGER usage_shelved AFTER INSERT ON shelves WHEN new.shelf != '' BEGIN
    INSERT INTO usage_moves VALUES (new.shelf, new.paper, 1);
END;
CREATE TRIGGER usage_unshelved AFTER DELETE ON shelves WHEN old.shelf != '' BEGIN
    INSERT INTO usage_moves VALUES (old.shelf, old.paper, -1);
END;

-- The last period that each report was made for, and the last address that it has reached.
CREATE TABLE reports_sent (
    report TEXT PRIMARY KEY,  -- 'week', 'year' or 'authors'
    until INTEGER NOT NULL,
    reached TEXT              -- NULL once all have it
) WITHOUT ROWID;
