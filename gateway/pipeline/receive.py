"""Before the 250: who sent a mail, and whether their queue has room for it."""

import asyncio
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace

from gateway.errors import Deferred
from gateway.message import parsing
from gateway.message.authentication import Trust, prove
from gateway.message.parsing import Message
from gateway.pipeline.fair_queue import FairQueue
from gateway.queue.inbox import STRANGERS, Inbox, IncomingMail
from gateway.senders import confirmations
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

        def admit(db: Db) -> IncomingMail:
            token = token_in(headers.subject)
            holder = token and confirmations.address_of(db, token, mail.at)
            account = holder or (headers.sender if trust is Trust.PROVEN else STRANGERS)
            if self._queue.is_full(account, spool.size):
                raise Deferred("Too much mail waits already; try again later")
            if also:
                also(db)
            return self._inbox.insert(db, replace(mail, trust=trust, account=account), digest)

        stored = await self._database.write(admit)
        self._inbox.ready.put_nowait(stored)
        return stored.id


async def check_sender(site: Site, mail: IncomingMail, message: Message) -> Trust:
    return await prove(
        message, mail.raw, trusted_peer=mail.peer_trusted, settings=site.settings, now=mail.at
    )
