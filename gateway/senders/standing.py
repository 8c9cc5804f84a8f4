"""Addresses and domains that moderators have blocked or endorsed."""

from enum import StrEnum, auto

from gateway.addresses import domain_of, mailbox_of
from gateway.site import Site
from gateway.store.database import Db, scalar
from gateway.usage.log import reader_hash


class Standing(StrEnum):
    BLOCKED = auto()  # it can read, but not submit, invite or write to anyone through us
    ENDORSED = auto()  # its first paper is not held
    ORDINARY = auto()


def of(db: Db, site: Site, address: str) -> Standing:
    """The most specific word counts: on the address, its domain, or a parent of that."""
    labels = domain_of(address).split(".")
    for who in (address, *(".".join(labels[at:]) for at in range(len(labels)))):
        if found := scalar(db, "SELECT standing FROM standings WHERE key = ?", _key(site, who)):
            return Standing(found)
        if who in site.settings.archive.endorsed_domains:
            return Standing.ENDORSED
    return Standing.ORDINARY


def set_to(db: Db, site: Site, who: str, standing: Standing) -> None:
    """Unblocking takes back any word on `who`, and excepts it from a block on its domain."""
    db.execute("DELETE FROM standings WHERE key = ?", (_key(site, who),))
    if standing is not Standing.ORDINARY or of(db, site, who) is Standing.BLOCKED:
        db.execute("INSERT INTO standings VALUES (?, ?)", (_key(site, who), standing))


def move(db: Db, site: Site, old: str, new: str) -> bool:
    """Whether there was a word on `old` to pass on. A block on either address stays."""
    word = scalar(db, "SELECT standing FROM standings WHERE key = ?", _key(site, old))
    if word in (Standing.BLOCKED, Standing.ENDORSED) and of(db, site, new) is not Standing.BLOCKED:
        set_to(db, site, new, Standing(word))
    return bool(word)


def _key(site: Site, who: str) -> int:
    return reader_hash(site.secret, f"standing {mailbox_of(who)}")
