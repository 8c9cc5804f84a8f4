"""The values of a record, from what a file gives. A wrong one raises a ValueError that says why."""

import re
from typing import Any

_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ALIASES = {
    "author": "authors",
    "category": "categories",
    "comment": "comments",
    "owner": "owners",
    "file": "files",
}


def keys(raw: object, what: str) -> dict[str, Any]:
    """The values that are set, under keys in one spelling: `Journal-ref` is `journal_ref`."""
    if not isinstance(raw, dict):
        raise ValueError(f'{what} must be a JSON object, such as {{"id": ...}}')
    given = {
        key.strip().lower().replace("-", "_").replace(" ", "_"): value
        for key, value in raw.items()
        if value is not None and value == value  # NaN is how pandas says null
    }
    return {name: given[alias] for alias, name in _ALIASES.items() if alias in given} | given


def clean(text: str) -> str:
    return text if text.isprintable() else _SURROGATE.sub("\ufffd", _CONTROL.sub("", text))


def text(value: object, key: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"{key} must be text")
    return " ".join(clean(str(value)).split())


def line(given: dict[str, Any], key: str) -> str:
    return text(given[key], key) if key in given else ""


def note(given: dict[str, Any], key: str) -> str:
    """Text whose lines are kept."""
    return clean(given[key]) if isinstance(given.get(key), str) else ""


def items(given: dict[str, Any], key: str, between: str = r"[,;|]?\s+|[,;|](?!\S*>)") -> list[Any]:
    """A list, also where it is written as one string."""
    value = given.get(key, [])
    if isinstance(value, str):
        listed = re.fullmatch(r"\[(['\"].*['\"])?\]", value.strip())  # a list that was printed
        value = re.split(r"['\"], ?['\"]", listed[0][2:-2]) if listed else re.split(between, value)
    found = value if isinstance(value, list) else [value]
    return [item for item in found if item is not None and str(item).strip()]


def texts(given: dict[str, Any], key: str, between: str) -> list[str]:
    return [text(item, key) for item in items(given, key, between)] if key in given else []
