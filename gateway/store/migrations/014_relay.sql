-- A relay that refuses us, or a mailbox that cannot be read. The row goes when the trouble ends.
CREATE TABLE outages (
    service TEXT PRIMARY KEY,
    since INTEGER NOT NULL,
    reason TEXT NOT NULL
) WITHOUT ROWID;

-- How many mails the relay took in each second of the last day, if relay.per_day is set.
CREATE TABLE relayed (at INTEGER PRIMARY KEY, mails INTEGER NOT NULL);
