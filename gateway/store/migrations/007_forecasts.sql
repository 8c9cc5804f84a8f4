-- Forecasts of the downloads in a paper's first `days` days. Only `actual` and `scored` change.

CREATE TABLE forecasts (
    paper INTEGER NOT NULL REFERENCES papers,
    made INTEGER NOT NULL,
    days_seen INTEGER NOT NULL,  -- whole days of counts that it knew; 0 for a paper's first
    downloads INTEGER NOT NULL,
    low INTEGER NOT NULL,        -- low to high is an 80% range
    high INTEGER NOT NULL,
    model TEXT NOT NULL,
    actual INTEGER,
    days INTEGER NOT NULL,
    median INTEGER NOT NULL,     -- what the trivial model would have said
    scored INTEGER,
    PRIMARY KEY (paper, days, days_seen)
) WITHOUT ROWID;
CREATE INDEX forecasts_by_scoring ON forecasts (scored, days_seen);
