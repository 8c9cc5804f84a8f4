"""Text features and the models fitted on them. No SQL, no mail."""
