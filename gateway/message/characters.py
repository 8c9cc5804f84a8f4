"""Bytes in a declared charset as text, and text without what cannot be seen."""

import re
import unicodedata
from encodings.aliases import aliases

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
_PLAIN = bytes([9, 10, *range(32, 127)])
_ODD_SPACE = re.compile("[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]")
_ODD_BREAK = re.compile("[\r\v\f\x85\u2028\u2029]")
_SYMBOL_RUN = re.compile(r"([^\w\0-\u02ff]{30})([^\w\0-\u02ff]+)")


def decode(data: bytes, charset: str) -> str:
    """Text in a declared charset; UTF-8 where none that is known is declared."""
    codec = _CODECS.get(charset.lower().removeprefix("x-").replace("-", "_"), "utf_8")
    return data.decode(_SUPERSETS.get(codec, codec), "replace")


def clean(text: str) -> str:
    """NFC text with plain spaces and line ends, and nothing invisible."""
    text = text.replace("\r\n", "\n")
    if text.isascii() and not text.encode().translate(None, _PLAIN):
        return text
    text = _INVISIBLE.sub("", _ODD_BREAK.sub("\n", text))
    if text.isascii():
        return text
    # Normalising is quadratic in a run of combining marks; UAX #15 section 13 allows 30.
    text = _SYMBOL_RUN.sub(
        lambda run: run[1] + "".join(c for c in run[2] if unicodedata.category(c)[0] != "M"), text
    )
    return unicodedata.normalize("NFC", _ODD_SPACE.sub(" ", text))
