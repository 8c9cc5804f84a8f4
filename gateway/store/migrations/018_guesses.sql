-- The category that the classifier gave a paper without asking. It is no test of the classifier.
CREATE TABLE guesses (
    paper INTEGER PRIMARY KEY REFERENCES papers,
    category TEXT NOT NULL
);
