"""The categories of imported papers, and the settings that those which the archive lacks need."""

import json
import re
import zlib
from collections import Counter
from dataclasses import dataclass, field

from gateway.config import Settings
from gateway.documents.tex_accents import fold
from gateway.taxonomy import arxiv_names, group_of

_CODE = re.compile(r"[A-Za-z][A-Za-z0-9-]*(\.[A-Za-z0-9-]+)?")


@dataclass(frozen=True)
class Subjects:
    settings: Settings
    default: str = ""  # for a record that has none
    _papers: Counter[str] = field(default_factory=Counter)
    _names: dict[str, str] = field(default_factory=dict)

    def codes(self, written: tuple[str, ...]) -> tuple[str, ...]:
        """One paper's categories: ours where we have them, else codes that the settings accept."""
        subjects = [s for s in written or (self.default,) if any(map(str.isalnum, s))]
        codes = tuple(dict.fromkeys(map(self._code, subjects)))
        self._papers.update(codes)
        return codes

    def _code(self, subject: str) -> str:
        if ours := self.settings.taxonomy.lookup(subject):
            return ours
        code = subject if _CODE.fullmatch(subject) else re.sub(r"\W+|_", "-", fold(subject))
        if not _CODE.fullmatch(code := code.strip("-")):
            code = f"subject-{code if code.isascii() else zlib.crc32(code.lower().encode())}"
        if ours := self.settings.taxonomy.lookup(code):
            return ours
        code = next((known for known in self._names if known.lower() == code.lower()), code)
        self._names.setdefault(code, subject)
        return code

    def advice(self) -> str:
        """What to add to the settings for the categories that were met, or ""."""
        if not self._names:
            return ""
        own = [code for code in self._names if code not in arxiv_names()]
        lines = [
            "The settings lack some subjects, so nobody can subscribe or submit to them."
            " Add these lines, and restart the daemon:"
        ]
        kept = self.settings.archive.arxiv_categories
        wanted = [code for code in self._names if code not in own]
        ours = [code for code in self.settings.taxonomy.categories if code in arxiv_names()]
        # A first category of the archive's own would turn off all of arXiv's.
        in_use = any(group_of(code) in arxiv_names() for code in self._papers)
        if kept is None and len(ours) == len(self.settings.taxonomy.categories):
            kept = sorted({group_of(code) for code in ours})
            if own and not in_use:
                lines.append(
                    "\n# With these, arXiv's categories go, unless arxiv_categories is set."
                )
        if wanted or (own and in_use and kept != self.settings.archive.arxiv_categories):
            listed = json.dumps([*(ours if kept is None else kept), *wanted])
            lines.append(f"\n# Under [archive]:\narxiv_categories = {listed}")
        for code in sorted(own, key=lambda code: -self._papers[code]):
            count = self._papers[code]
            name = json.dumps(self._names[code], ensure_ascii=False)
            table = f'[categories."{code}"]' if "." in code else f"[categories.{code}]"
            lines.append(f"\n{table}  # {count:,} paper{'s' * (count != 1)}\nname = {name}")
        return "\n".join(lines)
