"""Before the 250: who sent a mail, and whether there is room to answer it.

Mail that is past a limit is deferred here, so all that is accepted can be answered.
"""

import asyncio
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace

from gateway import notices
from gateway.addresses import mailbox_of
from gateway.archive import subscriptions
from gateway.commands.registry import COMMANDS
from gateway.config import DAY
from gateway.config.section import MB
from gateway.errors import Deferred
from gateway.message import parsing
from gateway.message.authentication import Trust, prove
from gateway.message.parsing import Message
from gateway.pipeline.fair_queue import FairQueue
from gateway.pipeline.parse_commands import subject_command
from gateway.queue.inbox import STRANGERS, Inbox, IncomingMail
from gateway.queue.return_addresses import OwnAddress, Purpose
from gateway.senders import confirmations
from gateway.senders.rate_limits import RateLimit
from gateway.site import Site
from gateway.store.database import Database, Db
from gateway.tokens import token_in
from gateway.transport.spool import SMALL_BYTES, Spool


class Receiver:
    """Takes mail from a transport into the inbox. It reads the headers only."""

    def __init__(
        self,
        site: Site,
        database: Database,
        inbox: Inbox,
        queue: FairQueue,
        clock: Callable[[], float],
    ) -> None:
        self._site, self._database, self._inbox = site, database, inbox
        self._queue, self._clock = queue, clock
        self.storing: set[asyncio.Task[int]] = set()
        self.spool_folder = site.settings.archive.data_dir / "spool"
        shutil.rmtree(self.spool_folder, ignore_errors=True)  # none of it had been promised
        self.spool_folder.mkdir()

    def recipient(self, given: str) -> str | None:
        own = self._site.addresses.look_up(given)
        return own.address if own else None

    def receive(
        self,
        spool: Spool,
        peer_trusted: bool,
        mail_from: str,
        recipients: Sequence[str],
        also: Callable[[Db], None] | None = None,  # runs in the transaction that stores it
    ) -> asyncio.Task[int]:
        """Do not cancel this: a message that is stored would wait for a restart."""
        unique = tuple(dict.fromkeys(recipients))
        mail = IncomingMail(int(self._clock()), peer_trusted, mail_from, unique, b"")
        self.storing.add(task := asyncio.create_task(self._store(spool, mail, also)))
        task.add_done_callback(self.storing.remove)
        task.add_done_callback(lambda _: spool.discard())
        return task

    async def _store(
        self, spool: Spool, mail: IncomingMail, also: Callable[[Db], None] | None
    ) -> int:
        raw, digest = await spool.finish()
        mail = replace(mail, raw=raw)
        headers = parsing.read(mail.start(SMALL_BYTES), with_body=False)
        trust = await check_sender(self._site, mail, headers)

        def admit(db: Db) -> IncomingMail | Deferred:
            token = token_in(headers.subject) or ""
            stop = subscriptions.stopped_by(db, token) if token else None
            holder = token and (confirmations.address_of(db, token, mail.at) or (stop and stop[0]))
            known = holder or (headers.sender if trust is Trust.PROVEN else STRANGERS)
            checked = replace(mail, trust=trust, account=mailbox_of(known), headers=headers)
            if self._queue.is_full(checked.account, spool.size):
                return Deferred("Too much mail waits already; try again later")
            if not _charge(db, self._site, checked, headers, known):
                return Deferred("Today's limit for this sender is reached; try again tomorrow")
            if also:
                also(db)
            return self._inbox.insert(db, checked, digest)

        stored = await self._database.write(admit)
        if isinstance(stored, Deferred):
            raise stored
        self._inbox.ready.put_nowait(stored)
        return stored.id


async def check_sender(site: Site, mail: IncomingMail, message: Message) -> Trust:
    roles = addressed_to(site, mail, Purpose.OPERATORS)
    address = roles[0].address if len(roles) == len(mail.recipients) else ""
    return await prove(
        message,
        mail.raw,
        trusted_peer=mail.peer_trusted,
        settings=site.settings,
        now=mail.at,
        address=address,
    )


def addressed_to(site: Site, mail: IncomingMail, purpose: Purpose) -> list[OwnAddress]:
    return [a for a in map(site.addresses.look_up, mail.recipients) if a and a.purpose is purpose]


def may_be_request(site: Site, mail: IncomingMail, message: Message) -> bool:
    """Whether, by its headers, a person may have written it to the archive's address."""
    own = site.addresses.look_up(message.sender)
    from_us = own is not None and own.purpose is not Purpose.OPERATORS
    by_a_person = mail.mail_from and message.sender and not (message.automatic or from_us)
    return bool(by_a_person and addressed_to(site, mail, Purpose.REQUESTS))


def is_prepaid(site: Site, mail: IncomingMail, message: Message) -> bool:
    """A stranger's reply is charged on arrival, or a burst of forged mail would all be answered."""
    is_stranger = mail.account == STRANGERS and mail.trust is Trust.UNPROVEN
    return is_stranger and may_be_request(site, mail, message)


def _charge(db: Db, site: Site, mail: IncomingMail, headers: Message, known: str) -> bool:
    """False if a limit is reached. `known` is the address that the mail is proven to speak for."""
    now = mail.at
    if addressed_to(site, mail, Purpose.OPERATORS):
        limit = RateLimit.load(db, site, "proven" if known else "postmaster", known, now)
        if not limit.take(1 + mail.size // MB):
            notices.alarm(db, site, f"postmaster {now // DAY}", "postmaster_flood", now)
            return False
    if is_prepaid(site, mail, headers):
        if not (room := RateLimit.load(db, site, "unproven", headers.sender, now).take()):
            notices.alarm(db, site, f"unproven {now // DAY}", "unproven_flood", now)
        return room
    if not known or headers.automatic or RateLimit.load(db, site, "proven", known, now).room():
        return True
    asked = subject_command(headers, site.settings)
    return site.settings.moderates(known) or bool(asked and COMMANDS[asked.command].past_limit)
