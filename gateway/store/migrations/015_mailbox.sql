-- How far a mailbox has been read.
CREATE TABLE mailboxes (
    name TEXT PRIMARY KEY,
    since INTEGER NOT NULL,     -- mail from before this time is left alone
    validity INTEGER NOT NULL,  -- the UIDVALIDITY under which the next two hold
    backlog INTEGER NOT NULL,   -- UIDs below this were there when that validity was first seen
    uid INTEGER NOT NULL        -- all up to this one are dealt with
) WITHOUT ROWID;

-- A keyed hash of each message that was fetched. Unlike its UID, that never changes.
CREATE TABLE fetched (key INTEGER PRIMARY KEY);
