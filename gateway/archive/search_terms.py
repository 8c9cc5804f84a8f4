"""Turns text into the terms of the search indexes. Papers and queries go through the same steps.

A change here needs a migration that fills `search_due`.
"""

import re
from functools import lru_cache
from hashlib import blake2b
from itertools import groupby

from Stemmer import Stemmer

from gateway.documents.tex_accents import TRANSCRIBED, fold, untex

WHOLE = "_"  # before a word that is indexed beside its stem, for prefix searches
_CONTEXT = 2  # words on either side of a second spelling, so that phrases find it too

# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean. Each character is a term and a word is a
# phrase of them, since no space marks where it ends.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
)
_MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0de3"  # \w lacks these
#: Digits stand apart from letters, so that CO2, CO₂ and CO$_2$ are the same.
WORD = re.compile(rf"(?:[^\W\d_{_UNSPACED}]++|[{_MARKS}])++|\d++|[{_UNSPACED}]")
_ASCII_WORD = re.compile(r"[a-z]+|[0-9]+")
# Writers of Arabic and Hebrew put in or leave out vowels and the hamza, and swap these letters.
_OPTIONAL = re.compile("[\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u0670]")
_ARABIC = str.maketrans("آأإٱؤئىیةک", "ااااويييهك")
_ARTICLE = re.compile("^(?:[وبكف]?ال|لل)(?=...)")
_UMLAUT = re.compile("[äöüøå]")
_GREEK_NAMES = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron
    pi rho sigma tau upsilon phi chi psi omega"""
_GREEK = dict(zip("αβγδεζηθικλμνξοπρστυφχψω", _GREEK_NAMES.split(), strict=True))
_GREEK_LETTERS = {name: letter for letter, name in _GREEK.items()}
_SYMBOL = re.compile("(?<![α-ω])[α-ρσ-ω](?![α-ω])")  # a Greek letter that is in no Greek word
# Where British and American spelling differ. Wider rules would join other words: "four" and "for",
# "parameter" and "parametric", or through their stems "expertise" and "expert".
_REGIONAL = {
    r"(\w{4}(?<!expert|improv)(?<!parad)[iy]|ioni)[sz](?=e[dr]?s?\b|ing|ab[il]|ation|\*)": "s z",
    r"(behavi|col|endeav|fav|flav|harb|hon|hum|\blab|neighb|rum|tum|vap)ou?r(?!at)": "or our",
    r"(cent|fib|theat|(?:\b|kilo|centi|milli|micro|nano)met)(?:re|er)(?=s?\b)": "er re",
}
_PORTER = Stemmer("porter", 0)  # unlike "english", it is the same in every release


def words(text: str) -> list[str]:
    """In lower case and without accents."""
    # Most texts, and most of any other, are ASCII, which is read several times as fast.
    if (text := untex(text)).isascii():
        return _ASCII_WORD.findall(text.lower())
    found: list[str] = []
    for is_ascii, chunks in groupby(text.split(), str.isascii):
        run = " ".join(chunks)
        if is_ascii:
            found += _ASCII_WORD.findall(run.lower())
        else:
            found += WORD.findall(_OPTIONAL.sub("", fold(run).casefold()).translate(_ARABIC))
    return found


@lru_cache(30_000)
def stem(word: str) -> str:
    if not word.isascii():
        return _ARTICLE.sub("", word)
    return str(_PORTER.stemWord(word)) if len(word) > 3 else word


def spellings(text: str) -> list[list[str]]:
    """The words of a text; and if it has an umlaut, again as in Mueller for Müller."""
    plain, transcribed = words(text), words(untex(text).lower().translate(TRANSCRIBED))
    return [plain] if plain == transcribed else [plain, transcribed]


def other_spellings(text: str) -> list[list[str]]:
    """A query's words in British and American spelling, and with α for alpha or the reverse."""
    plain, texts = words(text), {untex(text).lower()}
    for pattern, endings in _REGIONAL.items():
        texts |= {re.sub(pattern, rf"\g<1>{end}", t) for t in texts for end in endings.split()}
    named = words(_SYMBOL.sub(lambda letter: f" {_GREEK[letter[0]]} ", " ".join(plain)))
    lettered = [_GREEK_LETTERS.get(word, word) for word in plain]
    return [other for other in (named, lettered, *map(words, sorted(texts))) if other != plain]


def of_text(text: str) -> str:
    """What is indexed: the stems in order, second spellings, and each word that is not its stem."""
    found, spelled = words(text), untex(text)
    if not spelled.isascii() and _UMLAUT.search(lower := spelled.lower()):
        chunks = lower.split()
        places = [n for n, chunk in enumerate(chunks) if not chunk.isascii()]
        places = [n for n in places if _UMLAUT.search(chunks[n])]
        near = {n + step for n in places for step in range(-_CONTEXT, _CONTEXT + 1)}
        for n in sorted(near.intersection(range(len(chunks)))):
            found += [WHOLE] * (n == 0 or n - 1 not in near)  # no phrase runs across it
            found += words(chunks[n].translate(TRANSCRIBED))
    stems = {word: stem(word) for word in set(found)}
    whole = sorted(WHOLE + word for word in stems if word != stems[word])
    return " ".join([*map(stems.__getitem__, found), *whole])


def tag(kind: str, value: str) -> str:
    """One term for a category, an id, a DOI or a whole title, which are matched only whole.

    It begins with a letter and a digit, as no word does, so no search for words can meet it.
    """
    data = f"{kind} {value.lower()}".encode(errors="replace")
    return "t0" + blake2b(data, digest_size=7).hexdigest()


def doi_tag(doi: str) -> str:
    return tag("doi", " ".join(words(doi)))


def title_tag(title: str) -> str:
    """Case, accents and punctuation do not count, except that "ice -age" is not "Ice age"."""
    return tag("title", " ".join(words(re.sub(r"(?<!\S)-(?=\S)", "not ", title))))


def year_tags(year: int) -> tuple[str, str]:
    """A year's own term and its decade's."""
    return f"y{year}", f"d{year // 10}"
