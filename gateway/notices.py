"""Mail that is no reply: to owners, moderators and operators."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gateway.archive import people
from gateway.archive.papers import Paper
from gateway.archive.publishing import Content
from gateway.message import attachments
from gateway.message.compose import OutgoingMessage
from gateway.message.topics import Topic
from gateway.queue import mailing_files, outbox
from gateway.site import Site
from gateway.store.database import Db
from gateway.store.files import File


def tell(
    db: Db,
    site: Site,
    addresses: list[str],
    template: str,
    now: int,
    *,
    files: Sequence[File] = (),
    headers: dict[str, str] | None = None,
    in_reply_to: str = "",
    about: Topic | None = None,
    **values: Any,
) -> None:
    """Send templates/notices/TEMPLATE.txt to each address."""
    plan = attachments.pack(files, site.settings.limits.reply_bytes)
    for part, parcel in enumerate(plan.parcels, 1):
        values |= {"files": parcel, "shipment": plan, "part": part}
        subject, text = site.templates.mail(f"notices/{template}.txt", **values)
        message = OutgoingMessage(
            "",
            subject,
            text,
            "notice",
            headers=headers or {},
            in_reply_to=in_reply_to,
            files=parcel,
            about=about,
        )
        for address in addresses:
            site.outbox.post(db, replace(message, to=address), now)


def alarm(db: Db, site: Site, key: str, template: str, now: int, **values: Any) -> None:
    """Tell the operators of a fault, once for each key until its `all_clear`."""
    if db.execute("INSERT OR IGNORE INTO alarms VALUES (?, ?)", (key, now)).rowcount:
        tell(db, site, site.settings.archive.operators, template, now, **values)


def all_clear(db: Db, key: str) -> None:
    db.execute("DELETE FROM alarms WHERE trouble = ?", (key,))


def expire(db: Db, before: int) -> None:
    """Clear old alarms, so that a fault which lasts is told again."""
    db.execute("DELETE FROM alarms WHERE at < ?", (before,))


def tell_owners(
    db: Db, site: Site, paper: Paper, template: str, now: int, *, but: str = "", **values: Any
) -> None:
    """Tell a paper's owners what someone else did to it."""
    owners = [owner for owner in people.reachable_owners(db, paper.key) if owner != but]
    tell(db, site, owners, template, now, paper=paper, **values)


def recall(db: Db, site: Site, versions: list[Paper], now: int) -> None:
    """Take back queued mail that holds these versions, and tell those whose reply it was."""
    digests = [digest for version in versions for digest in Content.of(version).digests]
    phrases = [
        text[:80] for version in versions for text in (version.title, version.abstract) if text
    ]
    mailing_files.recall(db, site.files, versions)
    recalled = outbox.recall(db, site.files, versions[0].id, digests, phrases)
    readers = dict.fromkeys(sent.to for sent in recalled if sent.kind == "reply")
    tell(db, site, list(readers), "recalled", now, id=versions[0].id)
