"""What the operator says about the files to import, beyond what they say themselves."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gateway.documents.tex_accents import fold
from gateway.taxonomy import Taxonomy


def heading_key(heading: str) -> str:
    """Headings are compared without case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]", "", fold(heading).lower().replace("#", "no"))


@dataclass(frozen=True)
class ImportOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # theirs to ours, or to "" for none
    encoding: str = "utf-8-sig"
    day_first: bool | None = None  # how to read 03/04/2020
    taxonomy: Taxonomy = field(default_factory=lambda: Taxonomy({}))
    tell: Callable[[str], None] = lambda _: None  # a remark about a whole file

    def ours(self, heading: str) -> str | None:
        """The key that the operator gave for a column or field, if any."""
        key = heading_key(heading)
        return next((to for theirs, to in self.columns.items() if heading_key(theirs) == key), None)

    def mapped(self, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The values that the operator gave a key, under that key; and the other values."""
        keys = {name: self.ours(name) for name in given}
        chosen = {to: given[name] for name, to in keys.items() if to}
        return chosen, {name: given[name] for name, to in keys.items() if to is None}
