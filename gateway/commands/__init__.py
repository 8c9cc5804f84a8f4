"""The table of mail commands, one module per family, and the worker that runs them."""

from importlib import import_module

FAMILIES = (
    *("helping", "fetching", "browsing", "counting", "subscribing"),
    *("submitting", "trying", "owning", "personal", "confirming", "moderating"),
)


def load() -> None:
    """Fill the table. Jobs and shell commands that only send notices are spared the imports."""
    for family in FAMILIES:
        import_module(f"{__name__}.{family}")
