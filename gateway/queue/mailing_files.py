"""The stored files that queued mailings share, and taking a paper out of them.

A paper's bytes are overwritten with `compose.ERASED`, which is never sent. So all else stays at
its offset, and each queued mail needs only the new file's name.
"""

import json
import re
from binascii import a2b_qp
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from gateway.archive.papers import Paper
from gateway.message.compose import ERASED
from gateway.queue import outbox
from gateway.store.database import Db, column, scalar
from gateway.store.files import FileStore

_USER = "edition:"  # of a file from which mail is being queued
_FEW_PAPERS = 4000  # the splices of a mail that may have no paper left are shorter than this
_LOGICAL_LINE = re.compile(rb"(?:.*=\r\n)*.*\r\n")  # of quoted-printable
_RULE = re.compile(r"[-%]{20,}")


class Piece(NamedTuple):
    start: int
    length: int
    paper: int
    version: int


class Recalled(Exception):
    """A paper of a mailing was removed while the mailing was being made. Make it again."""


def register(db: Db, files: FileStore, digest: str, pieces: Sequence[Piece]) -> bool:
    """Keep a file for the mailing that is being queued. False if it shows what is now removed."""
    query = "SELECT 1 FROM versions WHERE paper = ? AND version = ?"
    if not all(scalar(db, query, *version) for version in {piece[2:] for piece in pieces}):
        files.offer(db, [digest])
        return False
    release(db)
    files.keep(db, _USER, [digest])
    _index(db, digest, pieces)
    return True


def check(db: Db, digest: str) -> None:
    """Call this in each transaction that queues mail from a registered file."""
    if not scalar(db, "SELECT 1 FROM file_uses WHERE user = ? AND digest = ?", _USER, digest):
        raise Recalled


def release(db: Db) -> None:
    """No more mail will be queued from the file that was registered."""
    db.execute("DELETE FROM file_uses WHERE user GLOB ?", (f"{_USER}*",))
    db.execute("DELETE FROM mailing_pieces WHERE digest NOT IN (SELECT digest FROM file_uses)")


def recall(db: Db, files: FileStore, versions: Sequence[Paper]) -> None:
    """Take these versions of one paper out of every mailing that has not been delivered."""
    unwanted = {(version.key, version.version) for version in versions}
    query = """SELECT digest FROM file_uses WHERE user GLOB ? UNION
               SELECT digest FROM outbox CROSS JOIN sent_mail USING (id)
               CROSS JOIN file_uses ON user = 'outbox:' || id WHERE kind = 'daily'"""
    for digest in column(db, query, f"{_USER}*"):
        query = "SELECT start, length, paper, version FROM mailing_pieces WHERE digest = ?"
        pieces = [Piece(*row) for row in db.execute(f"{query} ORDER BY start", (digest,))]
        doomed = [piece for piece in pieces if piece[2:] in unwanted]
        if pieces and not doomed:
            continue
        if files.is_damaged(digest):  # its mail cannot go, and must not if the file is mended
            outbox.drop(db, files, _mails(db, digest))
            db.execute("DELETE FROM file_uses WHERE digest = ?", (digest,))
            continue
        data = bytearray(files.path(digest).read_bytes())
        spans = [piece[:2] for piece in doomed] or list(_unindexed(bytes(data), versions))
        for start, length in spans:
            data[start : start + length] = ERASED * length
        if spans:
            kept = [piece for piece in pieces if piece not in doomed]
            _replace(db, files, digest, new := files.save("", bytes(data)).digest, kept)
            left = [piece.start for piece in kept] if pieces else _unindexed_starts(bytes(data))
            outbox.drop(db, files, list(_emptied(db, new, left)))


def _index(db: Db, digest: str, pieces: Iterable[Piece]) -> None:
    rows = [(digest, *piece) for piece in pieces]
    db.executemany("REPLACE INTO mailing_pieces VALUES (?, ?, ?, ?, ?)", rows)


def _mails(db: Db, digest: str) -> list[int]:
    query = """SELECT CAST(substr(user, 8) AS INTEGER) FROM file_uses
               WHERE digest = ? AND user GLOB 'outbox:*'"""
    return column(db, query, digest)


def _replace(db: Db, files: FileStore, old: str, new: str, pieces: list[Piece]) -> None:
    """The job that may be queueing from the old file loses it too, and so starts again."""
    numbers = _mails(db, old)
    query = "UPDATE outbox SET splices = replace(splices, ?, ?) WHERE id = ?"
    db.executemany(query, [(old, new, number) for number in numbers])
    db.executemany("REPLACE INTO file_uses VALUES (?, ?)", [(f"outbox:{n}", new) for n in numbers])
    for table in ("file_uses", "mailing_pieces"):
        db.execute(f"DELETE FROM {table} WHERE digest = ?", (old,))
    _index(db, new, pieces)
    files.offer(db, [new])


def _emptied(db: Db, digest: str, starts: list[int]) -> Iterator[int]:
    """The mails that show none of the papers that begin at these offsets."""
    query = """SELECT id, splices FROM outbox WHERE id IN (SELECT value FROM json_each(?))
               AND length(splices) < ?"""
    for number, splices in db.execute(query, (json.dumps(_mails(db, digest)), _FEW_PAPERS)):
        spliced = outbox.composed(b"", splices, 0).splices
        if all(
            bisect_left(starts, start) == bisect_left(starts, start + length)
            for splice in spliced
            for start, length in splice.ranges
        ):
            yield number


def _lines(data: bytes) -> list[tuple[int, int, str]]:
    """The offset, length and text of each line of a file that has no index."""
    lines = _LOGICAL_LINE.findall(data)
    found = []
    for end, line in zip(accumulate(map(len, lines)), lines, strict=True):
        line = line.lstrip(ERASED)
        found.append((end - len(line), len(line), a2b_qp(line).decode(errors="replace").strip()))
    return found


def _unindexed(data: bytes, versions: Sequence[Paper]) -> Iterator[tuple[int, int]]:
    """A paper's lines in a mailing that release 0.1 queued.

    An entry runs from a rule to the next, and has the paper's id in one of its first two lines of
    words. If an operator's template made no such entries, each line is judged by its own words.
    """
    lines = _lines(data)
    named = re.compile(rf"(?<![\w./]){re.escape(versions[0].id)}(?!\d)")
    rules = [at for at, (_, _, text) in enumerate(lines) if _RULE.fullmatch(text)]
    entries = [lines[start:end] for start, end in pairwise(rules)]
    if len(entries) > 1 and rules[0] == 0:
        for entry in entries:
            if any(map(named.search, [text for *_, text in entry if _squeezed(text)][:2])):
                yield from (line[:2] for line in entry)
        return
    titles = [_squeezed(version.title) for version in versions]
    fields = (f"{v.title} {' '.join(v.authors)} {v.abstract} {v.comments}" for v in versions)
    whole = _squeezed(" ".join(fields))
    for start, length, text in lines if any(named.search(line[2]) for line in lines) else ():
        words = _squeezed(re.sub(r"^[\w-]+: ", "", text))
        if named.search(text) or (words and (words in whole or any(t in words for t in titles))):
            yield start, length


def _unindexed_starts(data: bytes) -> list[int]:
    return [start for start, _, text in _lines(data) if _squeezed(text)]


def _squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text))
