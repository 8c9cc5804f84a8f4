"""Sort a message's parts into its text and its files."""

import mimetypes
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

from gateway.errors import Problem
from gateway.message import body, mime, winmail
from gateway.message.characters import clean
from gateway.message.mime import Part
from gateway.message.own_text import own_text
from gateway.message.quoting import Ours

MAX_TEXT = 2_000_000  # characters, with HTML's markup
_MAX_NAME_BYTES = 200

_WRAPPING = re.compile(
    r"application/(?:x-)?(?:pkcs7-signature|pgp-signature|pgp-keys|applefile)"
    r"|text/(?:x-)?(?:vcard|directory|rfc822-headers)"
)
_WRAPPING_NAME = re.compile(r"(?:\.p7s|\.vcf|^(?:signature|openpgp_\w+|0x[0-9a-f]+)\.asc)$", re.I)
# Exchange makes files of the text that follows an attachment.
_STRAY_TEXT = re.compile(r"ATT\d+\.(?:txt|html?)")
_IMAGE = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".svg", ".webp")
_CONTENT_ID = re.compile(r"cid:([^\s\"'<>\])]+)")
_ARGUMENT = re.compile(r"\{([^{}\n]{1,200})\}")
_DATA_URL = re.compile(r";base64,[A-Za-z0-9+/=\r\n]{1000,}")
_UNSAFE = re.compile(r'[<>:"|?*]')
_FIELD = re.compile(r"^ *([\w-]{1,20}) ?:", re.M)


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    content_type: str
    data: bytes


def read(root: Part) -> tuple[str, str, tuple[Attachment, ...]]:
    """The whole text, that without any forwarded mail, and the files. Raises Problem."""
    texts, files = _texts_and_files(root)
    plain = {part.alternative for part, _ in texts if part.kind == "text/plain"} - {0}
    shown = [(p, text) for p, text in texts if p.kind == "text/plain" or p.alternative not in plain]
    if sum(len(text) for _, text in shown) > MAX_TEXT:
        raise Problem("mail.text_too_long", limit=MAX_TEXT)
    text = own = _join([(part, text) for part, text in shown if not part.enclosed])
    if forwarded := [(part, text) for part, text in shown if part.enclosed]:
        # A covering note gives way, but a field that it adds is kept.
        fresh = own_text(own, Ours()).said
        fields = {label.lower() for label in _FIELD.findall(fresh)}
        if len(fresh) < 500 and "title" not in fields and (inner := _join(forwarded)):
            text = f"{fresh}\n\n{inner}" if fields else inner
    return text, own, _attachments(files, [text for _, text in texts]) if files else ()


def _texts_and_files(root: Part) -> tuple[list[tuple[Part, str]], list[tuple[Part, str]]]:
    """The parts that are text, each with its text, and those that are files, each with its name."""
    texts, files = [], []
    for part in _parts(root):
        name = part.name()
        attached = name or part.token("content-disposition") == "attachment"
        in_body = not attached or _STRAY_TEXT.fullmatch(name)
        if in_body and part.kind in ("text/plain", "text/html"):
            text = _DATA_URL.sub("", part.text()) if part.kind == "text/html" else part.text()
            if text.strip():
                texts.append((part, text))
        elif part.kind == "application/pgp-encrypted":
            raise Problem("mail.encrypted")
        elif _WRAPPING.fullmatch(part.kind) or _WRAPPING_NAME.search(name):
            continue
        elif attached or not (part.alternative and part.kind.startswith("text/")):
            files.append((part, name))
    return texts, files


def _parts(root: Part) -> list[Part]:
    parts: list[Part] = []
    for part in mime.leaves(root):
        if part.kind.endswith("ms-tnef") or part.name().lower() == "winmail.dat":
            # The plain text beside a winmail.dat is the same as the one inside.
            beside = [p for p in parts[-1:] if p.kind == "text/plain" and p.data().strip()]
            for inner in winmail.unpack(part):
                if beside and inner.enclosed == part.enclosed:
                    beside[0].alternative = inner.alternative
                    if inner.kind == "text/plain":
                        continue
                parts.append(inner)
        else:
            parts.append(part)
        if len(parts) > mime.MAX_PARTS:
            raise Problem("mail.too_many_parts", limit=mime.MAX_PARTS)
    return parts


def _join(texts: list[tuple[Part, str]]) -> str:
    pieces = []
    for part, text in texts:
        if part.kind == "text/html":
            from gateway.message.html_text import to_text  # plain mail need not load lxml

            text = to_text(text)
        text = clean(text)
        if part.parameter("format").lower().startswith("flowed"):
            text = body.unflow(text, part.parameter("delsp").lower() == "yes")
        if "\n-----BEGIN PGP MESSAGE-----" in f"\n{text}":
            raise Problem("mail.encrypted")
        pieces.append(body.without_armour(text).strip("\n"))
    return clean(body.without_banners("\n\n".join(filter(None, pieces))))


def _attachments(files: list[tuple[Part, str]], texts: list[str]) -> tuple[Attachment, ...]:
    """The files, less the pictures that are shown in the text, unless TeX names them."""
    shown = set(_CONTENT_ID.findall("\n".join(texts)[:MAX_TEXT]))
    loaded = [(part, _safe_name(name, part.kind), part.data()) for part, name in files]
    pictures = {name for part, name, _ in loaded if _is_decoration(part, name, shown)}
    if pictures:
        tex = b"".join(data[:MAX_TEXT] for _, name, data in loaded if name.endswith(".tex"))
        sources = tex[: 2 * MAX_TEXT].decode(errors="replace") + "".join(texts)[:MAX_TEXT]
        named = {argument.rpartition("/")[2] for argument in _ARGUMENT.findall(sources)}
        pictures = {n for n in pictures if named.isdisjoint((n, n.rpartition(".")[0]))}
    found: dict[str, Attachment] = {}
    twins: Counter[str] = Counter()
    for part, name, data in loaded:
        if name in pictures and _is_decoration(part, name, shown):
            continue
        unique, (stem, dot, suffix) = name, name.partition(".")
        while (twin := found.get(unique.casefold())) and twin.data != data:
            twins[name.casefold()] += 1
            unique = f"{stem}-{twins[name.casefold()] + 1}{dot}{suffix}"
        found.setdefault(unique.casefold(), Attachment(unique, part.kind, data))
    return tuple(found.values())


def _is_decoration(part: Part, name: str, shown: set[str]) -> bool:
    content_id = part.get("content-id").strip("<>")
    inline = content_id and part.token("content-disposition") != "attachment"
    picture = part.kind.startswith("image/") or name.lower().endswith(_IMAGE)
    return bool(picture and (part.related or inline or content_id in shown))


def _safe_name(name: str, kind: str) -> str:
    name = _UNSAFE.sub("_", name.replace("\\", "/").rpartition("/")[2]).lstrip(". -").rstrip(". ")
    if len(name.encode()) > _MAX_NAME_BYTES:
        suffix = "".join(PurePosixPath(name[-12:]).suffixes)
        name = name.encode()[: _MAX_NAME_BYTES - 50].decode(errors="ignore") + suffix
    return name or "attachment" + (mimetypes.guess_extension(kind) or "")
