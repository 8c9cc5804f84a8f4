-- A request that is answered at once has no row in the inbox, but takes a number from its sequence.
INSERT INTO sqlite_sequence (name, seq)
SELECT 'inbox', 0 WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = 'inbox');
