"""Header values and declared charsets as clean text, in time linear in their length."""

import binascii
import re
import unicodedata
from encodings.aliases import aliases
from itertools import groupby
from urllib.parse import unquote_to_bytes

# A sender picks the charset, so Python's other codecs (zlib, punycode, escapes) are left out.
_CODECS = {name: name for name in (*aliases.values(), "koi8_u", "cp874")} | aliases
_CODECS = {k: v for k, v in _CODECS.items() if not v.endswith(("_codec", "rot_13", "mbcs"))}
# Mail programs write the name of a standard and use its vendor's superset.
_CODECS |= {"windows_874": "cp874", "windows_31j": "cp932", "iso_8859_8_i": "iso8859_8"}
_SUPERSETS = {
    "ascii": "utf_8", "latin_1": "cp1252", "iso8859_9": "cp1254", "tis_620": "cp874",
    "gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949", "shift_jis": "cp932",
    "big5": "cp950", "iso2022_jp": "iso2022_jp_ext",
}  # fmt: skip

_INVISIBLE = re.compile(
    "[\0-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069"
    "\ud800-\udfff\ufeff\ufffc\ufffe\uffff]"
)
_ODD_SPACE = re.compile("[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]")
_ODD_BREAK = re.compile("[\r\v\f\x85\u2028\u2029]")
_SYMBOL_RUN = re.compile(r"([^\w\0-\u02ff]{30})([^\w\0-\u02ff]+)")
_ENCODED_WORD = re.compile(r"=\?([\w.:*-]{1,40})\?([bq])\?([^?]*)\?=", re.I | re.A)
_PARAMETER = re.compile(r'[;\s]([\w.-]+)(?:\*(\d{1,3}))?(\*?)\s*=\s*(?:"((?:[^"\\]|\\.)*)|([^;]*))')
_DELIMITER = re.compile(r'(\\.|["()])')
_WORD = re.compile(r"(<\s*)?([^\s<>,;:]+)")
_ADDRESS = re.compile(
    r"(?!-|.*=\?)[a-z0-9!#$%&'*+/=?^_`{|}~.\xa1-\U0010ffff-]{1,64}"
    r"@[a-z0-9\xa1-\U0010ffff][a-z0-9_.\xa1-\U0010ffff-]{0,188}(?<!\.)"
)
MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")


def decode(data: bytes, charset: str) -> str:
    """Text in a declared charset; UTF-8 where none that is known is declared."""
    codec = _CODECS.get(charset.lower().removeprefix("x-").replace("-", "_"), "utf_8")
    return data.decode(_SUPERSETS.get(codec, codec), "replace")


def clean(text: str) -> str:
    """NFC text with plain spaces and line ends, and nothing invisible."""
    text = _INVISIBLE.sub("", _ODD_BREAK.sub("\n", text.replace("\r\n", "\n")))
    if text.isascii():
        return text
    # Normalising is quadratic in a run of combining marks; UAX #15 section 13 allows 30.
    text = _SYMBOL_RUN.sub(
        lambda run: run[1] + "".join(c for c in run[2] if unicodedata.category(c)[0] != "M"), text
    )
    return unicodedata.normalize("NFC", _ODD_SPACE.sub(" ", text))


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


def without_asides(value: str) -> str:
    """A structured header without its comments, and a lone quote for each quoted string."""
    kept, depth, quoted = [], 0, False
    for token in _DELIMITER.split(value):
        if quoted:
            quoted = token != '"'
        elif depth or token == "(":
            depth += (token == "(") - (token == ")")
        else:
            kept.append(token)
            quoted = token == '"'
    return "".join(kept)


def addresses(value: str) -> list[str]:
    """All that a header offers as an address, lower-cased; those in angle brackets first."""
    words = [found for found in _WORD.findall(without_asides(value).lower()) if "@" in found[1]]
    return list(dict.fromkeys(word for _, word in sorted(words, key=lambda found: not found[0])))


def usable(address: str) -> bool:
    """Whether an address can stand as it is in a header and in an SMTP command."""
    return (
        _ADDRESS.fullmatch(address) is not None
        and address.isprintable()
        and "\ufffd" not in address
        and unicodedata.is_normalized("NFC", address)
    )


def display_name(value: str) -> str:
    """The name in `Name <address>` or `address (Name)`."""
    name = value.rpartition("<")[0] or value.partition("(")[2].rpartition(")")[0]
    return one_line(name.strip(' \t"').replace('\\"', '"'))[:200].strip()
