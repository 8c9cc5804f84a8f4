"""Unpack Outlook's winmail.dat (MS-OXTNEF) into the parts that MIME would have held."""

import struct
from collections.abc import Iterator
from urllib.parse import quote

from gateway.errors import Problem
from gateway.message.characters import decode
from gateway.message.mime import MAX_DEPTH, MAX_PARTS, Headers, Part

SIGNATURE = bytes.fromhex("789f3e22")
_MAX_VALUES = 200 * MAX_PARTS
_CODE_PAGE, _NEW_FILE, _PROPERTY_LISTS = 0x9007, 0x9002, (0x9003, 0x9005)
_TEXT, _HTML, _HTML_CODE_PAGE = 0x1000, 0x1013, 0x3FDE
_DATA, _SHORT_NAME, _NAME, _CONTENT_ID = 0x3701, 0x3704, 0x3707, 0x3712
_ATTRIBUTES = {0x800C: _TEXT, 0x800F: _DATA, 0x8010: _SHORT_NAME}  # older forms of properties
_OBJECT, _STRING, _UNICODE, _BINARY, _MANY = 0x0D, 0x1E, 0x1F, 0x102, 0x1000
_WIDTHS = {5: 8, 6: 8, 7: 8, 0x14: 8, 0x40: 8, 0x48: 16}  # other fixed types take 4 bytes

_Item = dict[int, tuple[int, memoryview]]  # property: its type and value


def unpack(part: Part) -> list[Part]:
    """The text and files in a winmail.dat, and in the messages attached within it."""
    parts: list[Part] = []
    budget = iter(range(_MAX_VALUES))
    streams = [(memoryview(part.data()), part.depth)]
    for stream, depth in streams:
        if depth > MAX_DEPTH:
            raise Problem("mail.too_deep", limit=MAX_DEPTH)
        try:
            charset, (message, *files) = _items(stream, budget)
        except (struct.error, StopIteration):
            raise Problem("mail.winmail") from None
        found: list[tuple[Headers, bytes]] = []
        if _TEXT in message:
            found.append(({}, _string(message, _TEXT, charset).encode()))
        if _HTML in message:
            page = _charset(message[_HTML_CODE_PAGE][1]) if _HTML_CODE_PAGE in message else charset
            found.append(({"content-type": ["text/html"]}, _string(message, _HTML, page).encode()))
        for file in files:
            kind, data = file.get(_DATA, (_BINARY, memoryview(b"")))
            data = data[16:] if kind == _OBJECT else data  # after the interface's identifier
            if data[:4] == SIGNATURE:
                streams.append((data, depth + 1))
            elif data:
                name = _string(file, _NAME, charset) or _string(file, _SHORT_NAME, charset)
                headers = {
                    "content-type": ["application/octet-stream"],
                    "content-disposition": [f"attachment; filename*=''{quote(name[-255:])}"],
                    "content-id": [_string(file, _CONTENT_ID, charset)],
                }
                found.append((headers, bytes(data)))
        enclosed = part.enclosed or depth > part.depth
        parts += [Part(h, d, 0, len(d), depth, enclosed, alternative=-depth - 1) for h, d in found]
        if len(parts) + len(streams) > MAX_PARTS:
            raise Problem("mail.too_many_parts", limit=MAX_PARTS)
    return parts


def _items(stream: memoryview, budget: Iterator[int]) -> tuple[str, list[_Item]]:
    """The stream's charset, and the properties of the message and then of each file."""
    if stream[:4] != SIGNATURE:
        raise Problem("mail.winmail")
    items: list[_Item] = [{}]
    at, charset = 6, "cp1252"
    while at + 11 <= len(stream):
        next(budget)
        level, name, length = struct.unpack_from("<BHxxI", stream, at)
        value, at = stream[at + 9 : at + 9 + length], at + 11 + length
        if len(value) < length:
            raise Problem("mail.winmail")
        item = items[-1 if level == 2 else 0]
        if name == _CODE_PAGE:
            charset = _charset(value)
        elif name == _NEW_FILE:
            items.append({})
        elif name in _PROPERTY_LISTS:
            item |= _properties(value, budget)
        elif name in _ATTRIBUTES:
            item.setdefault(_ATTRIBUTES[name], (_STRING, value))
    return charset, items


def _properties(data: memoryview, budget: Iterator[int]) -> _Item:
    at = 0

    def take(length: int) -> memoryview:
        nonlocal at
        next(budget)
        start, at = at, at + length + -length % 4
        return data[start : start + length]

    def number() -> int:
        return int(struct.unpack("<I", take(4))[0])

    found: _Item = {}
    for _ in range(number()):
        name, kind = divmod(number(), 0x10000)
        if name >= 0x8000:  # a named property: a GUID, then a string or a number
            take(16)
            take(number() if number() else 4)
        sized = kind & ~_MANY in (_OBJECT, _STRING, _UNICODE, _BINARY)
        for _ in range(number() if sized or kind & _MANY else 1):
            found[name] = kind, take(number() if sized else _WIDTHS.get(kind & ~_MANY, 4))
    return found


def _charset(code_page: memoryview) -> str:
    number = int.from_bytes(code_page[:4], "little")
    if 28590 < number < 28606:
        return f"iso-8859-{number - 28590}"
    return {20866: "koi8-r", 50220: "iso-2022-jp", 51932: "euc-jp"}.get(number, f"cp{number}")


def _string(item: _Item, name: int, charset: str) -> str:
    kind, value = item.get(name, (_STRING, b""))
    return decode(bytes(value), "utf-16le" if kind == _UNICODE else charset).rstrip("\0")
