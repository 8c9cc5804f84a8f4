"""What the predictor knows of a paper."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class Case:
    """A paper as it stood when a forecast was made, and the count that it reached, if known."""

    id: str
    title: str
    abstract: str = ""
    authors: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    journal_ref: str = ""
    date: int | None = None
    references: tuple[str, ...] = ()
    cited_by: tuple[str, ...] = ()
    seen: int = 0  # downloads in the first `days_seen` days, which `downloads` includes
    days_seen: int = 0
    days_left: int = 0
    downloads: float | None = None
    projected: float | None = None  # while `downloads` is unknown: what its early counts point to


def with_citations(cases: Sequence[Case]) -> list[Case]:
    """Fill in `cited_by` from the papers' references to each other."""
    citing = defaultdict(set)
    for case in cases:
        for cited in case.references:
            citing[cited].add(case.id)
    return [replace(case, cited_by=tuple(sorted(citing[case.id] - {case.id}))) for case in cases]
