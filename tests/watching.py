"""A daemon in a process of its own, which a test writes to and looks into."""

import smtplib
import time
from contextlib import closing, suppress

import psutil

from gateway.store.database import connect, scalar
from tests.process import Installation, wait_for
from tests.world import compose


def children(pid, running="process_pool"):
    found = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.Error):  # it has just ended
            found += [child.pid] * (running in str(child.cmdline()))
    return found


class Watched(Installation):
    @property
    def data(self):
        return self.folder / "var"

    def database(self):
        return closing(connect(self.data / "archive.db"))

    def hand_in(self, raw, to="archive@localhost"):
        with smtplib.SMTP("127.0.0.1", self.port, "client", timeout=90) as client:
            client.sendmail("someone@example.org", [to], raw)

    def send(self, subject, body="", **options):
        """Returns the Message-ID."""
        message = compose(subject, body, now=time.time(), **options)
        self.hand_in(message.as_bytes(policy=message.policy.clone(linesep="\r\n")), message["To"])
        return message["Message-ID"]

    def answers(self, message_id):
        return [mail for mail in self.sent() if mail.message["In-Reply-To"] == message_id]

    def answer(self, message_id):
        [reply] = wait_for(lambda: self.answers(message_id))
        return reply

    def ask(self, subject, body="", **options):
        return self.answer(self.send(subject, body, **options))

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log.read_text())

    def wait_until_idle(self):
        busy = "SELECT 1 FROM inbox WHERE state != 'parked' UNION SELECT 1 FROM outbox"
        with self.database() as db:
            wait_for(lambda: not scalar(db, busy))
