"""A verdict as a signed sum that its reader can check line by line."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Term:
    """One line of the sum: how much of something a text has, and what each unit is worth."""

    label: str
    amount: float
    weight: float

    @property
    def product(self) -> float:
        return self.amount * self.weight


def weightiest(terms: Iterable[Term]) -> tuple[Term, ...]:
    """Order the terms by how far each moves the sum, either way."""
    return tuple(sorted(terms, key=lambda term: (-abs(term.product), term.label)))
