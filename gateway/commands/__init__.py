"""The registry of mail commands, and one module per family."""

from importlib import import_module

FAMILIES = (
    *("helping", "fetching", "browsing", "stats", "subscribing", "liking"),
    *("submitting", "dry_run", "owning", "sharing", "own_submissions", "commenting", "account"),
    *("confirming", "deciding", "moderating"),
)


def load() -> None:
    """Fill the registry. Jobs and shell commands that only send notices are spared the imports."""
    for family in FAMILIES:
        import_module(f"{__name__}.{family}")
