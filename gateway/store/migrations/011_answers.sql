-- Knowing our own mail in a reply; embargoes, shares, removals that can be undone, and blocks.

ALTER TABLE sent_mail ADD COLUMN subject INTEGER;  -- a checksum
ALTER TABLE sent_mail ADD COLUMN fingerprint BLOB;  -- see message.quoting.fingerprint
CREATE INDEX sent_mail_by_recipient ON sent_mail (recipient);

-- `mailbox` is the address without its plus-tag, which the room that is taken counts against.
ALTER TABLE confirmations ADD COLUMN mailbox TEXT NOT NULL DEFAULT '';
ALTER TABLE confirmations ADD COLUMN number INTEGER;  -- from the sequence of `held`, once listed
UPDATE confirmations SET mailbox = address;

ALTER TABLE held ADD COLUMN mailbox TEXT;
ALTER TABLE held ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE held ADD COLUMN release INTEGER;  -- when an embargo ends, if nothing else holds it
UPDATE held SET mailbox = address, bytes = (
    SELECT total(json_extract(value, '$.size')) FROM json_each(submission, '$.content.files'));

-- Moderators' word on an address or a domain, under a keyed hash of it.
CREATE TABLE standings (key INTEGER PRIMARY KEY, standing TEXT NOT NULL);

-- A hidden paper is a removed one whose versions are kept here.
CREATE TABLE hidden_papers (paper INTEGER PRIMARY KEY REFERENCES papers, kept TEXT NOT NULL);

CREATE TABLE removed_versions (
    paper INTEGER NOT NULL REFERENCES papers,
    version INTEGER NOT NULL,
    at INTEGER NOT NULL,
    notice TEXT NOT NULL,
    PRIMARY KEY (paper, version)
) WITHOUT ROWID;

-- Fields that were mended with no new version. Their old values are not kept.
CREATE TABLE corrections (
    paper INTEGER NOT NULL REFERENCES papers,
    version INTEGER NOT NULL,
    at INTEGER NOT NULL,
    by_moderator INTEGER NOT NULL,
    fields TEXT NOT NULL  -- separated by spaces
);
CREATE INDEX corrections_by_paper ON corrections (paper);

-- Papers whose deleted words the search index may still hold.
CREATE TABLE unpurged (paper INTEGER PRIMARY KEY);
INSERT INTO unpurged SELECT key FROM papers WHERE state = 'removed';
