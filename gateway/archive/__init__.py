"""Papers and what hangs on them: versions, owners, references, search, subscriptions."""
