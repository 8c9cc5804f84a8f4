"""Reads header values: encoded words, parameters and addresses, in time linear in their length."""

import binascii
import re
from collections.abc import Iterator
from itertools import groupby
from urllib.parse import unquote_to_bytes

from gateway.message.characters import clean, decode

_ENCODED_WORD = re.compile(r"=\?([\w.:*-]{1,40})\?([bq])\?([^?]*)\?=", re.I | re.A)
_PARAMETER = re.compile(r'[;\s]([\w.-]+)(?:\*(\d{1,3}))?(\*?)\s*=\s*(?:"((?:[^"\\]|\\.)*)|([^;]*))')
_DELIMITER = re.compile(r'(\\.|["()])')
_WORD = re.compile(r"(<\s*)?([^\s<>,;:]+)")
MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")


def one_line(value: str) -> str:
    """A header's text on one clean line, with its encoded words decoded (RFC 2047)."""
    if "=?" in value:
        first, *rest = _ENCODED_WORD.split(value)
        pieces = [("", first.encode())]
        for charset, encoding, word, after in zip(*[iter(rest)] * 4, strict=True):
            pieces.append((charset.partition("*")[0], _word_bytes(encoding, word.encode())))
            if after.strip():
                pieces.append(("", after.encode()))
        # Neighbours are decoded together, as some programs split a character between two.
        value = "".join(
            decode(b"".join(data for _, data in run), charset)
            for charset, run in groupby(pieces, key=lambda piece: piece[0])
        )
    return " ".join(clean(value).split())


def _word_bytes(encoding: str, word: bytes) -> bytes:
    if encoding in "qQ":
        return binascii.a2b_qp(word, header=True)
    try:
        return binascii.a2b_base64(word + b"==")
    except binascii.Error:
        return word


def parameters(value: str) -> dict[str, str]:
    """The parameters of a Content-Type or Content-Disposition (RFC 2045, RFC 2231)."""
    found: dict[str, str] = {}
    extended: dict[str, dict[int, tuple[str, str]]] = {}
    for name, number, star, quoted, bare in _PARAMETER.findall(value):
        text = quoted.replace('\\"', '"').replace("\\\\", "\\") or bare.strip()
        if number or star:
            extended.setdefault(name.lower(), {})[int(number or 0)] = star, text
        else:
            found.setdefault(name.lower(), text)
    for name, sections in extended.items():
        charset = ""
        data: list[bytes] = []
        for _, (star, text) in sorted(sections.items()):
            if star and not data and text.count("'") >= 2:
                charset, _, text = text.split("'", 2)
            data.append(unquote_to_bytes(text) if star else text.encode())
        found[name] = decode(b"".join(data), charset).encode(errors="replace").decode()
    return found


def _tokens(value: str) -> Iterator[tuple[str, bool, bool]]:
    """The pieces of a structured header, and whether each is in a comment, or after a quote."""
    depth, quoted = 0, False
    for token in _DELIMITER.split(value):
        yield token, not quoted and bool(depth or token == "("), quoted
        if quoted:
            quoted = token != '"'
        elif depth or token == "(":
            depth += (token == "(") - (token == ")")
        else:
            quoted = token == '"'


def without_comments(value: str) -> str:
    if "(" not in value:
        return value
    return "".join([token for token, comment, _ in _tokens(value) if not comment])


def without_asides(value: str) -> str:
    """A structured header without its comments, and a lone quote for each quoted string."""
    if "(" not in value and '"' not in value:
        return value
    return "".join([token for token, comment, quoted in _tokens(value) if not (comment or quoted)])


def clauses(value: str) -> list[str]:
    """A structured header, cut at each semicolon that is in no comment or quoted string."""
    found: list[list[str]] = [[]]
    for token, comment, quoted in _tokens(value):
        first, *rest = [token] if comment or quoted else token.split(";")
        found[-1].append(first)
        found += [[piece] for piece in rest]
    return ["".join(pieces) for pieces in found]


def addresses(value: str) -> list[str]:
    """All that a header offers as an address, lower-cased; those in angle brackets first."""
    words = [found for found in _WORD.findall(without_asides(value).lower()) if "@" in found[1]]
    return list(dict.fromkeys(word for _, word in sorted(words, key=lambda found: not found[0])))
