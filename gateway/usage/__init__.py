"""The download log, the rules for counting it, and statistics."""
