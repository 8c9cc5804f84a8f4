"""Papers' files, with conditional and range requests (RFC 9110, 13 and 14)."""

import asyncio
import hashlib
import re
import tarfile
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

from aiohttp import web

from gateway import identifiers
from gateway.archive import papers
from gateway.archive.papers import Paper
from gateway.documents.pdf import SIGNATURE_BYTES, has_signature
from gateway.errors import Problem
from gateway.store.database import Db
from gateway.store.files import File, FileStore
from gateway.web.choose_pdf import PdfNotChosen
from gateway.web.page_request import PageRequest

CHUNK = 1 << 18
CHUNK_TIMEOUT = 120  # seconds that a reader may take over one chunk


@dataclass(frozen=True)
class Download:
    paper: Paper
    name: str
    pieces: list[bytes | File]
    is_pdf: bool = False

    @property
    def digests(self) -> list[str]:
        return [piece.digest for piece in self.pieces if isinstance(piece, File)]


def _read(store: FileStore, piece: bytes | File, at: int, size: int) -> bytes:
    if isinstance(piece, bytes):
        return piece[at : at + size]
    with store.path(piece.digest).open("rb") as opened:
        opened.seek(at)
        return opened.read(size)


def _is_pdf(store: FileStore, file: File) -> bool:
    """A damaged file goes by its name, so that its reader is told of the damage."""
    with suppress(OSError):
        if has_signature(_read(store, file, 0, SIGNATURE_BYTES)):
            return True
    return file.name.lower().endswith(".pdf") and store.is_damaged(file.digest)


def pdf_of(store: FileStore, paper: Paper) -> File | None:
    """The PDF that was chosen as the paper itself."""
    if paper.pdf_chosen or not paper.files:
        return paper.pdf
    if damaged := [file for file in paper.files if store.looks_damaged(file)]:
        return damaged[0]  # nothing is chosen until it is restored; asking for it says why
    raise PdfNotChosen(paper)


def _stem(paper: Paper) -> str:
    return paper.versioned.replace("/", "_")


def pdf(request: PageRequest, db: Db) -> Download:
    paper = request.paper(db, request.path)
    if (file := pdf_of(request.site.files, paper)) is None:
        raise Problem("web.no_file", paper=paper)
    return Download(paper, f"{_stem(paper)}.pdf", [file], is_pdf=True)


def source(request: PageRequest, db: Db) -> Download:
    """/src/IDvN/NAME is one file; /src/ID is the only file, or a tar of them all."""
    named = re.fullmatch(r"(.+?v\d+|.+\d)/(.+)", request.path)
    if (whole := identifiers.parse(request.path)) and papers.by_id(db, whole.id):
        named = None  # an id may hold a slash itself
    paper = request.paper(db, named[1] if named else request.path)
    files = [file for file in paper.files if not named or file.name == named[2]]
    if not files:
        raise Problem("web.no_file", paper=paper)
    if named or len(files) == 1:
        return Download(paper, files[0].name, [files[0]], _is_pdf(request.site.files, files[0]))
    pieces: list[bytes | File] = []
    for file in files:
        member = tarfile.TarInfo(f"{_stem(paper)}/{file.name.replace('/', '_')}")
        member.size, member.mtime = file.size, paper.dated
        pieces += [member.tobuf(), file, bytes(-file.size % tarfile.BLOCKSIZE)]
    return Download(paper, f"{_stem(paper)}.tar", [*pieces, bytes(2 * tarfile.BLOCKSIZE)])


def _size(piece: bytes | File) -> int:
    return piece.size if isinstance(piece, File) else len(piece)


def begin(request: PageRequest, download: Download) -> tuple[web.StreamResponse, range]:
    """The response's head, and which bytes follow it. Only a PDF is ever shown in the browser."""
    http, paper, response = request.http, download.paper, web.StreamResponse()
    response.etag = etag = hashlib.sha256(repr(download.pieces).encode()).hexdigest()[:32]
    response.last_modified = paper.dated
    response.content_type = "application/pdf" if download.is_pdf else "application/octet-stream"
    ascii_name = re.sub(r"[^A-Za-z0-9.-]", "_", download.name)
    headers, how = response.headers, "inline" if download.is_pdf else "attachment"
    names = f"filename=\"{ascii_name}\"; filename*=UTF-8''{quote(download.name, '')}"  # RFC 6266
    headers.update({"Content-Disposition": f"{how}; {names}", "Accept-Ranges": "bytes"})
    if download.is_pdf:  # the pages' policy would block browsers' own viewers
        headers["Content-Security-Policy"] = "frame-ancestors 'none'"

    span = whole = range(sum(map(_size, download.pieces)))
    is_range = False
    if http.headers.get("If-Range") in (None, headers["ETag"], headers["Last-Modified"]):
        with suppress(ValueError):  # a range that is not understood is ignored
            # "bytes=0-" is how some clients ask for the whole, which must be counted.
            is_range = (asked := http.http_range).stop is not None or bool(asked.start)
            span = whole[asked]
    if not is_range:
        request.uses.append((paper.key, True, f"v{paper.version} {download.name}"))
    tags, since = http.if_none_match, http.if_modified_since
    unchanged = since is not None and since.timestamp() >= paper.dated
    if any(tag.value in (etag, "*") for tag in tags) if tags else unchanged:
        response.set_status(304)
        return response, range(0)
    if is_range:
        response.set_status(206 if span else 416)
        headers["Content-Range"] = f"bytes {f'{span[0]}-{span[-1]}' if span else '*'}/{len(whole)}"
    response.content_length = len(span)
    return response, span if http.method == "GET" else range(0)


async def send(
    request: PageRequest, download: Download, response: web.StreamResponse, span: range
) -> None:
    """A chunk at a time, so that neither a large file nor a slow reader holds anything up."""
    await response.prepare(request.http)
    start = 0
    for piece in download.pieces:
        first, last = max(span.start - start, 0), min(span.stop - start, _size(piece))
        start += _size(piece)
        for at in range(first, last, CHUNK):
            size = min(CHUNK, last - at)
            chunk = await asyncio.to_thread(_read, request.site.files, piece, at, size)
            await asyncio.wait_for(response.write(chunk), CHUNK_TIMEOUT)
