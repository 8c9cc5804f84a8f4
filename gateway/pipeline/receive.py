"""Before the 250: what a mail's header says, and whether its From is proven. No database."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from gateway.addresses import mailbox_of
from gateway.config import Settings
from gateway.message import mime, parsing
from gateway.message.authentication import Trust, prove
from gateway.message.dkim_signatures import MAX_HEAD
from gateway.message.parsing import Message
from gateway.message.quoting import Ours
from gateway.queue.inbox import STRANGERS, IncomingMail
from gateway.queue.return_addresses import OwnAddresses, Purpose
from gateway.transport.spool import Spool


class Receiver:
    """Takes mail from a transport, and hands it to `accept`, which returns its number."""

    def __init__(
        self,
        settings: Settings,
        addresses: OwnAddresses,
        accept: Callable[[IncomingMail], Awaitable[int]],
        clock: Callable[[], float],
    ) -> None:
        self._settings, self._addresses = settings, addresses
        self._accept, self._clock = accept, clock
        self._receiving: set[asyncio.Task[int]] = set()

    def recipient(self, given: str) -> str | None:
        own = self._addresses.look_up(given)
        return own.address if own else None

    def receive(
        self, spool: Spool, peer_trusted: bool, mail_from: str, recipients: Sequence[str]
    ) -> asyncio.Future[int]:
        """It goes on if its caller is cancelled, or a stored mail would lose its file."""
        unique = tuple(dict.fromkeys(recipients))
        task = asyncio.create_task(self._hand_over(spool, peer_trusted, mail_from, unique))
        self._receiving.add(task)
        return asyncio.shield(task)

    async def _hand_over(
        self, spool: Spool, peer_trusted: bool, mail_from: str, recipients: tuple[str, ...]
    ) -> int:
        try:
            raw, digest = await spool.finish()
            envelope = (int(self._clock()), peer_trusted, mail_from, recipients, raw)
            mail, archive = IncomingMail(*envelope), self._settings.archive
            root, message, trust = await check_sender(self._settings, self._addresses, mail)
            account = mailbox_of(message.sender) if trust is Trust.PROVEN else STRANGERS
            if account and isinstance(raw, bytes):  # a stranger's mail is charged before it is read
                message = parsing.outline(root, Ours(archive.name, archive.address), message)
            checked = IncomingMail(*envelope, trust, account, digest=digest, message=message)
            return await self._accept(checked)
        finally:
            spool.discard()
            self._receiving.discard(asyncio.current_task())


async def check_sender(
    settings: Settings, addresses: OwnAddresses, mail: IncomingMail
) -> tuple[mime.Part, Message, Trust]:
    """The start of a mail, what its header says, and how far its From is believed."""
    message = parsing.headers_of(root := mime.parse(mail.start(MAX_HEAD)))
    roles = addresses.among(mail.recipients, Purpose.OPERATORS)
    trust = await prove(
        message,
        root,
        mail.raw,
        trusted_peer=mail.peer_trusted,
        settings=settings,
        now=mail.at,
        address=roles[0].address if len(roles) == len(mail.recipients) else "",
    )
    return root, message, trust
