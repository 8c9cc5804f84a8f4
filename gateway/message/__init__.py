"""Reading, authenticating and composing mail. No SQL."""
