"""An archive's subject categories."""

import json
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from gateway.errors import Problem


@cache
def arxiv_names() -> dict[str, str]:
    """arXiv's categories (math.AG), and the groups that hold them (math), by code."""
    path = Path(__file__).parent / "data" / "arxiv-categories.json"
    names: dict[str, str] = json.loads(path.read_bytes())
    return names


def group_of(code: str) -> str:
    return code.partition(".")[0]


def within(code: str, choice: str) -> bool:
    """Whether a category is the chosen one, or belongs to the chosen group."""
    return choice in (code, group_of(code))


def arxiv_categories() -> list[str]:
    groups = {group_of(code) for code in arxiv_names() if "." in code}
    return [code for code in arxiv_names() if code not in groups]


class Taxonomy:
    """The categories that papers are filed under, and the groups that readers may also choose."""

    def __init__(self, categories: Mapping[str, str]) -> None:
        self.categories = dict(categories)
        groups = {group_of(code) for code in categories}
        self.names = {g: arxiv_names().get(g, g) for g in sorted(groups)} | self.categories
        spellings: dict[str, list[str]] = {}
        for code, name in self.names.items():
            spellings.setdefault(name.casefold(), []).append(code)
        self._spellings = {name: codes[0] for name, codes in spellings.items() if len(codes) == 1}
        self._spellings |= {code.casefold(): code for code in self.names}

    def lookup(self, text: str) -> str | None:
        """The category or group with this code or name, in any case."""
        return self._spellings.get(text.strip(" .,;()[]\"'").casefold())

    def choice(self, text: str) -> str:
        """A category or a group."""
        code = self.lookup(text)
        if code is None:
            near = get_close_matches(text.casefold()[:80], self._spellings, n=3)
            codes = list(dict.fromkeys(self._spellings[spelling] for spelling in near))
            raise Problem("papers.unknown_category", written=text, near=codes)
        return code

    def category(self, text: str) -> str:
        """A category that a paper can be filed under."""
        code = self.choice(text)
        if code not in self.categories:
            raise Problem("papers.group_not_category", group=code, members=self.members([code]))
        return code

    def members(self, choices: Iterable[str]) -> list[str]:
        return [code for choice in choices for code in self.categories if within(code, choice)]
