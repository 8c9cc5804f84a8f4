-- Typed columns in place of codes in strings, and the field's names for tables.

-- NULL trust: the mail was accepted before its sender was checked.
ALTER TABLE inbox ADD COLUMN trust INTEGER;
-- The address whose turn the mail takes for slow work; '' for all strangers together.
ALTER TABLE inbox ADD COLUMN account TEXT NOT NULL DEFAULT '';

DROP INDEX farewells;
DROP INDEX letters_refused;
ALTER TABLE letters RENAME TO sent_mail;
ALTER TABLE sent_mail DROP COLUMN refusal;
ALTER TABLE sent_mail ADD COLUMN topic TEXT;  -- a key of message.topics.TOPICS; `about` is its JSON
UPDATE sent_mail SET topic = substr(about, 1, instr(about || ' ', ' ') - 1),
                     about = substr(about, instr(about || ' ', ' ') + 1) WHERE about != '';
UPDATE sent_mail SET about = CASE topic
    WHEN 'confirm' THEN json_object('token', about)
    WHEN 'more' THEN json_object('line', about)
    WHEN 'files' THEN json_object('size', CAST(about AS INTEGER),
                                  'ids', substr(about, instr(about, ' ') + 1))
    ELSE '{}' END
WHERE topic NOT NULL;
CREATE INDEX sent_mail_by_topic ON sent_mail (topic, about) WHERE topic NOT NULL;
UPDATE file_uses SET user = 'outbox' || substr(user, 7) WHERE user LIKE 'letter:%';

ALTER TABLE pending RENAME TO confirmations;
ALTER TABLE confirmations RENAME COLUMN request TO command;
ALTER TABLE confirmations ADD COLUMN kind TEXT NOT NULL DEFAULT 'yes';
ALTER TABLE confirmations ADD COLUMN upload TEXT NOT NULL DEFAULT '{}';  -- JSON
-- A draft's files will be read again, perhaps otherwise, so it no longer counts as shown.
UPDATE confirmations SET
    kind = json_extract(command, '$.stage'),
    upload = json_object(
        'files', json(coalesce(json_extract(command, '$.files'), '[]')),
        'corrections', json(json_extract(command, '$.corrections')),
        'choices', json(json_extract(command, '$.choices'))),
    command = json_remove(command, '$.stage', '$.files', '$.corrections', '$.choices', '$.shown');
UPDATE confirmations SET command = json_set(command, '$.command', 'accept')
WHERE kind = 'invitation';
UPDATE file_uses SET user = 'confirmation' || substr(user, 8) WHERE user LIKE 'pending:%';

ALTER TABLE seen RENAME TO duplicates;
ALTER TABLE duplicates ADD COLUMN fetched INTEGER NOT NULL DEFAULT 0;  -- it was sent papers
UPDATE duplicates SET fetched = instr(outcome, 'get ok') > 0;

-- Until when an unproven address may be sent files, and how many papers it was sent on `day`.
CREATE TABLE download_grants (
    key INTEGER PRIMARY KEY,
    until INTEGER NOT NULL,
    day INTEGER NOT NULL,
    papers INTEGER NOT NULL
);
INSERT INTO download_grants
SELECT key, granted_until, day, papers FROM allowances WHERE granted_until;
ALTER TABLE allowances RENAME TO rate_limits;
ALTER TABLE rate_limits DROP COLUMN granted_until;
ALTER TABLE rate_limits DROP COLUMN papers;

-- A sketch is of a paper or of a held submission, and its marks name it by an id of its own.
ALTER TABLE overlap_sketches RENAME COLUMN paper TO id;
ALTER TABLE overlap_marks RENAME COLUMN paper TO sketch;
ALTER TABLE overlap_sketches ADD COLUMN paper INTEGER;
ALTER TABLE overlap_sketches ADD COLUMN submission INTEGER;
UPDATE overlap_sketches SET paper = iif(id > 0, id, NULL), submission = iif(id < 0, -id, NULL);
CREATE UNIQUE INDEX overlap_by_paper ON overlap_sketches (paper);
CREATE UNIQUE INDEX overlap_by_submission ON overlap_sketches (submission);
