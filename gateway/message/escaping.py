"""Writes header fields that no text can break out of."""

import re
from urllib.parse import quote

from gateway.addresses import for_wire

_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
_MESSAGE_ID = re.compile(r"<?([!-;=?-~]{1,900})>?")
_PLAIN_NAME = re.compile(r"[\w+,()-][\w +,().-]{0,199}", re.ASCII)
# RFC 2047's "Q", as a display name may have it. A word ends only where a character does.
_Q = [chr(n) if bytes([n]).isalnum() else "_" if n == 32 else f"={n:02X}" for n in range(256)]
_Q_WORD = re.compile(r".{1,55}(?<!=)(?<!=.)(?!=[89AB])")
_LONGEST = 900  # of the 998 bytes that a line may have (RFC 5322, 2.1.1)


def flat(text: str) -> str:
    """One line with no control characters."""
    return text.strip() if text.isprintable() else _BREAKS.sub(" ", text).strip()


def mailbox(name: str, plain_address: str) -> str:
    name = flat(name)[:200]
    return f"{_quoted(name) if _is_plain(name) else _encoded(name)} <{for_wire(plain_address)}>"


def subject(text: str) -> str:
    text = flat(text)[:300]
    return text if _is_plain(text) else _encoded(text)


def value(text: str) -> str:
    """ASCII is left as it is: an encoded List-Unsubscribe would mean nothing."""
    text = flat(text)
    if text.isascii() and len(text) <= _LONGEST:
        return text
    if text.isascii() and max(map(len, text.split())) <= _LONGEST:
        return "\r\n ".join(text.split())
    return _encoded(text)


def message_id(text: str) -> str:
    """The id in its brackets, or nothing if it cannot be written."""
    found = _MESSAGE_ID.fullmatch(text.strip())
    return f"<{found[1]}>" if found else ""


def file_name(parameter: str, name: str) -> str:
    """A MIME parameter: plain where it can be, else in the sections of RFC 2231."""
    name = flat(name)[:255] or "file"
    if _PLAIN_NAME.fullmatch(name):
        return f';\r\n {parameter}="{name}"'
    pieces = [quote(name[start : start + 60], safe="") for start in range(0, len(name), 60)]
    if len(pieces) == 1:
        return f";\r\n {parameter}*=utf-8''{pieces[0]}"
    pieces[0] = "utf-8''" + pieces[0]
    return "".join(f";\r\n {parameter}*{n}*={piece}" for n, piece in enumerate(pieces))


def _is_plain(text: str) -> bool:
    return text.isascii() and "=?" not in text  # which a reader would decode


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _encoded(text: str) -> str:
    """`email.header` would take as long over this as all the rest of a request takes."""
    words = _Q_WORD.findall("".join([_Q[byte] for byte in text.encode()]))
    return "\r\n ".join(f"=?utf-8?q?{word}?=" for word in words)
