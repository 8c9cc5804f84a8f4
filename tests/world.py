"""A running archive with a clock of its own, and people who write to it over real sockets."""

import asyncio
import itertools
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import formatdate

import aiosmtplib

from gateway.jobs import housekeeping, schedule
from gateway.store.database import scalar
from tests.documents import making

AUTHSERV = "mx.example.org"
START = 1_799_150_400  # Tuesday 5 January 2027, noon UTC
AUTHOR, READER, MODERATOR = "ada@example.org", "bob@example.net", "moderator@localhost"

HOLES = {
    "Title": "Entropy of extremal black holes in string theory",
    "Authors": "Ada Example, Carl Sample",
    "Abstract": "We compute the Bekenstein-Hawking entropy of extremal black holes in type IIB "
    "string theory by counting BPS states of D-branes, and compare the result with supergravity "
    "and with the dual conformal field theory.",
}
GRAPHS = {
    "Title": "Chromatic numbers of triangle-free planar graphs",
    "Authors": "Paul Erdős",
    "Abstract": "We prove that every triangle-free planar graph with maximum degree four has a "
    "proper edge colouring with few colours, and we give a bound on the chromatic number of "
    "hypergraphs that settles a conjecture on matchings.",
}
_numbers = itertools.count(1000)  # above the Message-IDs in the upgrade test's archive


def body_of(fields, **more):
    return "".join(f"{name}: {value}\n" for name, value in (fields | more).items())


def pdf_of(fields, **more):
    return making.pdf(fields["Title"], fields["Authors"].split(", "), fields["Abstract"], **more)


def to(address, mails):
    [mail] = [mail for mail in mails if mail.to == address]
    return mail


class Mail:
    """A mail that the archive sent."""

    def __init__(self, raw):
        self.raw = raw
        self.message = message_from_bytes(raw, policy=policy.default)
        self.to, self.subject = self.message["To"], self.message["Subject"]
        self.status = self.message["X-Gateway-Status"]
        self.command = self.message["X-Gateway-Command"]
        self.paper = self.message["X-Gateway-Paper"]
        self.text = self.message.get_body(("plain",)).get_content().replace("\r\n", "\n")
        self.words = " ".join(self.text.split())
        self.files = {
            part.get_filename(): part.get_payload(decode=True)
            for part in self.message.iter_attachments()
        }

    def __repr__(self):
        return f"<to {self.to}, {self.command} {self.status}: {self.subject}\n{self.text}>"


def compose(subject, body="", *, sender=AUTHOR, files=None, proven=True, now=START, **headers):
    message = EmailMessage()
    if proven:
        domain = sender.rpartition("@")[2]
        message["Authentication-Results"] = f"{AUTHSERV}; dmarc=pass header.from={domain}"
    standard = {
        "From": sender,
        "To": "archive@localhost",
        "Subject": subject,
        "Date": formatdate(now),
        "Message_ID": f"<{next(_numbers)}@client.example.org>",
    }
    for name, value in (standard | headers).items():
        message[name.replace("_", "-")] = value
    message.set_content(body)
    for name, data in (files or {}).items():
        message.add_attachment(data, maintype="application", subtype="octet-stream", filename=name)
    return message


class Clock:
    def __init__(self):
        self.now = START

    def __call__(self):
        return self.now


class World:
    def __init__(self, daemon, db, clock):
        self.daemon, self.db, self.clock = daemon, db, clock
        self.site, self.settings = daemon.site, daemon.site.settings
        self._read = set()

    async def deliver(self, message, **envelope):
        """Send a message, and return all the mail that follows from it."""
        await self.hand_in(message, **envelope)
        return await self.mails()

    async def hand_in(self, message, *, sender="someone@example.org", to="archive@localhost"):
        raw = message if isinstance(message, bytes) else message.as_bytes()
        host, port = self.daemon.addresses[0][:2]
        async with aiosmtplib.SMTP(hostname=host, port=port, local_hostname="client") as client:
            await client.sendmail(sender, [to], raw)

    async def until_handled(self):
        async with asyncio.timeout(90):
            while scalar(self.db, "SELECT 1 FROM inbox"):
                await asyncio.sleep(0.005)

    async def mails(self):
        """Wait until the queues are empty, and return what has been sent since the last call."""
        busy = "SELECT 1 FROM inbox WHERE state != 'parked' UNION SELECT 1 FROM outbox"
        async with asyncio.timeout(90):
            while scalar(self.db, busy):
                await asyncio.sleep(0.005)
        paths = set((self.settings.archive.data_dir / "sent" / "new").glob("*")) - self._read
        self._read |= paths
        return [Mail(path.read_bytes()) for path in sorted(paths)]

    async def send(self, subject, body="", **options):
        return await self.deliver(compose(subject, body, now=self.clock.now, **options))

    async def ask(self, subject, body="", **options):
        """The one mail that a request brings."""
        [reply] = await self.send(subject, body, **options)
        return reply

    async def answer(self, mail, text, **options):
        """Reply as a mail program would. Unproven, since a token needs no more."""
        quoted = "".join(f"> {line}\n" for line in mail.text.splitlines())
        options = {"sender": mail.to, "proven": False} | options
        body = f"{text}\n\nOn Tuesday, the archive wrote:\n{quoted}"
        parent = mail.message["Message-ID"]
        return await self.send(f"Re: {mail.subject}", body, In_Reply_To=parent, **options)

    async def confirm(self, mail):
        """Say yes, and return the outcome for the one who said it."""
        assert mail.subject.startswith("confirm "), mail
        [outcome] = [m for m in await self.answer(mail, "yes") if m.to == mail.to]
        return outcome

    async def confirmed(self, subject, body="", **options):
        """Send a request that is always confirmed, say yes, and return all that follows."""
        asked = await self.ask(subject, body, **options)
        assert asked.status == "confirm", asked
        return await self.answer(asked, "yes")

    async def offer(self, subject, body="", **options):
        """The mail that follows from a message; or, if it is refused, the SMTP code."""
        try:
            return await self.send(subject, body, **options)
        except aiosmtplib.SMTPDataError as refusal:
            return refusal.code

    async def publish(self, fields=HOLES, *, files=None, category="hep-th", **options):
        files = files or {"paper.pdf": pdf_of(fields)}
        reply = await self.ask("put", body_of(fields, Categories=category), files=files, **options)
        assert reply.status == "ok", reply
        return reply.paper.removesuffix("v1")

    async def run(self, job, by_hand=True):
        await asyncio.to_thread(schedule.perform, self.settings, job, self.clock.now, by_hand)
        return await self.mails()

    async def housekeeping(self):
        """Have the daemon do now what it does every second."""
        await housekeeping.sweep(self.site, self.daemon.database, self.clock.now)

    def stored(self):
        return {path.read_bytes() for path in self.site.files.paths()}
