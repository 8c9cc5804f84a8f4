"""The licences that authors choose from, and the ways in which people write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.errors import Problem

RESERVED = "All rights reserved"
_KINDS = ("BY", "BY-SA", "BY-ND", "BY-NC", "BY-NC-SA", "BY-NC-ND")
#: archive.licenses, where it is not set.
USUAL = [*(f"CC {kind} 4.0" for kind in _KINDS), "CC0 1.0", RESERVED]

_LINK = re.compile(r"(?:https?://|www\.|creativecommons\.org/)[^\s<>()\[\]]*[^\s<>()\[\].,;]", re.I)
_SPELT_OUT = {
    r"creative ?commons": "cc",
    r"attribution": "by",
    r"non ?commercial": "nc",
    r"share ?alike": "sa",
    r"no ?deriv(?:ative)?s?(?: works)?": "nd",
    r"cc ?0|\bzero": "cc zero",
    r"\bccby": "cc by",
    r"\b(?:deed|legalcode)\b(?: [a-z]{2}\b)?|public ?domain(?: dedication)?": "",
}
_VERSION = re.compile(r"[0-9](?:\.[0-9])?")
_FILLER = re.compile(
    r"https?|www|org|licen[cs]e[sd]?|international|universal|under|the|a|v|version"
)


@dataclass(frozen=True)
class License:
    name: str
    url: str = ""
    spdx: str = ""


def _creative_commons(text: str) -> tuple[str, str] | None:
    """The kind, and the version or "", if the text is a Creative Commons licence and no more."""
    text = " ".join(re.findall(r"\d\.\d|\d+|[^\W\d_]+", text.lower()))
    for phrase, code in _SPELT_OUT.items():
        text = re.sub(phrase, code, text)
    words = [word for word in text.split() if not _FILLER.fullmatch(word)]
    versions = {f"{float(word)}" for word in words if _VERSION.fullmatch(word)}
    # A name is often followed by its short form, and the two must agree.
    before, *named = re.split(r"\bcc\b", " ".join(w for w in words if not _VERSION.fullmatch(w)))
    meant = {frozenset(name.split()) for name in (before, *named) if name.strip()}
    for kind in (*_KINDS, "zero") if named and len(versions) < 2 else ():
        if meant == {frozenset(kind.lower().split("-"))}:
            return kind, "".join(versions)
    return None


def described(text: str) -> License:
    """A licence as the settings or a record give it: a name, a link, or both."""
    link = _LINK.search(text)
    url = link[0] if link and link[0].lower().startswith("http") else ""
    name = " ".join(text.replace(url, "").split()).strip(" <>()[],:") if url else text.strip()
    match _creative_commons(name or url):
        case ("zero", _):
            return License(
                "CC0 1.0", "https://creativecommons.org/publicdomain/zero/1.0/", "CC0-1.0"
            )
        case (kind, version) if version:
            url = f"https://creativecommons.org/licenses/{kind.lower()}/{version}/"
            return License(f"CC {kind} {version}", url, f"CC-{kind}-{version}")
    return License(name or url, url)


def of(text: str, offered: Sequence[str]) -> License:
    """A paper's licence, with the link that the settings give it."""
    return next((one for one in map(described, offered) if one.name == text), described(text))


def _plain(text: str) -> str:
    return re.sub(r"^https?|www|licen[cs]e$", "", re.sub(r"[\W_]", "", text.casefold()))


def _means(text: str, license: License) -> bool:
    if _plain(text) in filter(None, map(_plain, (license.name, license.url))):
        return True
    written, meant = _creative_commons(text), _creative_commons(license.name)
    if written and meant:
        return written[0] == meant[0] and written[1] in ("", meant[1])
    return license.name == RESERVED and _plain(text) in ("none", "no")


def chosen(text: str, offered: Sequence[str]) -> str:
    """The name of the one offered licence that the text, and each link in it, means."""
    licenses, text = list(map(described, offered)), text[:500]
    parts = [part for part in (_LINK.sub(" ", text), *_LINK.findall(text)) if _plain(part)]
    found = {one.name for one in licenses if parts and all(_means(part, one) for part in parts)}
    if len(found) != 1:
        raise Problem("licenses.unknown", text=text, choices=[one.name for one in licenses])
    return found.pop()
