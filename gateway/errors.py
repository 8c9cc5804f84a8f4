"""The errors that are no fault of the program."""

from typing import Any


class Problem(Exception):
    """Something wrong with a request. `AREA.NAME` is block NAME of templates/problems/AREA.txt."""

    def __init__(self, code: str, /, **values: Any) -> None:
        super().__init__(code)
        self.code = code
        self.values = values


class OperatorError(Exception):
    """Something wrong with the settings, a file or the machine. The shell prints it and exits 1."""


class Deferred(Exception):
    """A mail is not taken just now, for this reason. Its sender's server will try again."""
