"""Spot text that is no research paper, or that is outside the archive's subjects."""

import tomllib
from functools import cache

from gateway.models import DATA, text
from gateway.models.classifier.model import Article
from gateway.models.classifier.starter import Opinion

_TALK = 4  # points of talk, less those of scholarship, that a paper may have
_BELONGING = 0.06
_RESEMBLANCE = 0.03  # a cosine with a description that vouches for unfamiliar words


def screen(article: Article, opinion: Opinion) -> str | None:
    """Give the reason to show a paper to a moderator, if there is one."""
    chatty, plain, scholarly = _registers()
    words = set(text.words(article.prose))
    moves = len(_stems(article.prose) & scholarly)
    remarks = len(words & chatty)
    plainness = len(words & plain) / (1 if remarks else 3)  # without remarks, only plain style
    if 3 * remarks + plainness - moves > _TALK:
        return "not_research"

    if opinion.resemblance < _RESEMBLANCE:
        # A few lines may do without the moves of a paper, if their words are at least known.
        gibberish = not moves and opinion.known_words < 0.6
        aimless = moves < (len(words) - 25) / 20 and opinion.known_phrases < 0.3
        if gibberish or aimless:
            return "not_research"
    return "off_subject" if opinion.belonging < _BELONGING else None


def _stems(prose: str) -> set[int]:
    return set(text.terms(prose, bigrams=False, keep_stop_words=True).tolist())


@cache
def _registers() -> tuple[set[str], set[str], set[int]]:
    with (DATA / "starter-registers.toml").open("rb") as file:
        lists = tomllib.load(file)
    return (
        set(lists["chatty"].split()),
        set(lists["plain"].split()),
        _stems(lists["scholarly"]),
    )
