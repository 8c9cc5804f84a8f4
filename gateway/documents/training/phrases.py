"""Random wording for made-up papers, from phrases.toml and from records of real ones."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TypeVar

T = TypeVar("T")
_PHRASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


@dataclass(frozen=True)
class Sample:
    """A real paper's record, as plain text."""

    title: str
    authors: tuple[str, ...]
    abstract: str


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[a-z)]\.) (?=[A-Z])", text)


class Writer(Random):
    def __init__(self, samples: Sequence[Sample], seed: int) -> None:
        super().__init__(seed)
        self.samples = samples
        self.paper = self.choice(samples)
        self.detail = 0.0  # how many words have a detail put before them

    def maybe(self, chance: float) -> bool:
        return self.random() < chance

    def pick(self, *choices: T) -> T:
        return self.choice(choices)

    def say(self, name: str) -> str:
        if name in _PHRASES:
            phrase = self.choice(_PHRASES[name].split("|"))
            return re.sub(r"\{(\w+)\}", lambda found: self.say(found[1]), phrase)
        other = self.choice(self.samples)
        match name:
            case "person":
                return self.choice(other.authors)
            case "surname":
                return self.choice(other.authors).split()[-1]
            case "title":
                return self.paper.title
            case "short":
                return " ".join(self.paper.title.split()[: self.randint(3, 9)])
            case "sentence":
                return self.choice(sentences(other.abstract))
            case "term" | "Term":
                term = str(self.choice(re.findall(r"[a-z]{5,}", other.abstract) or ["tides"]))
                return term.title() if name == "Term" else term
            case "year":
                return str(self.randint(1992, 2029))
        return str(self.randrange(10 ** (len(name) - 1), 10 ** len(name)))

    def sprinkled(self, text: str) -> str:
        """With the figures, places and symbols that medicine has and arXiv mostly lacks."""
        words = text.split(" ")
        said = (f"{self.say('detail')} {w}" if self.maybe(self.detail) else w for w in words[1:])
        return " ".join([words[0], *said])

    def prose(self, count: int, citing: float = 0) -> str:
        said = (self.sprinkled(self.say("sentence")) for _ in range(count))
        return " ".join(s[:-1] + self.say("cite") + "." if self.maybe(citing) else s for s in said)
