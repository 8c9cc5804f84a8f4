"""Leads the addresses of a former site to the pages here."""

import re
from urllib.parse import quote

from yarl import URL

from gateway.config.web import PLACEHOLDER

LONGEST = 300  # characters of a path or a value that are matched against a pattern


def target(rules: list[list[str]], asked: URL) -> str | None:
    """The path that the first fitting rule gives. Arguments that it does not name are ignored."""
    for old, new in rules:
        if (values := _values(old, asked)) is None:
            continue
        parts = PLACEHOLDER.split(new)
        parts[1::2] = [quote(values[name], errors="replace") for name in parts[1::2]]
        path = "".join(parts)
        # "/{id}" fits its own target, and would lead on for ever where there is no such paper.
        if _values(new, asked) is None or _values(old, URL(path)) is None:
            return path
    return None


def _values(written: str, asked: URL) -> dict[str, str] | None:
    pattern = URL(written)
    pairs = [(pattern.path.rstrip("/"), asked.path.rstrip("/"))]
    pairs += [(value, asked.query.get(name, "")) for name, value in pattern.query.items()]
    values: dict[str, str] = {}
    for wanted, given in pairs:
        parts = PLACEHOLDER.split(wanted)
        regex = "".join(f"(?P<{p}>.+?)" if n % 2 else re.escape(p) for n, p in enumerate(parts))
        if len(given) > LONGEST or not (found := re.fullmatch(regex, given)):
            return None
        values |= found.groupdict()
    return values
