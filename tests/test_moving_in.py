"""From an empty folder, a mailbox and a spreadsheet to a new paper with its number and a DOI."""

import asyncio
import time
from datetime import UTC, datetime

import aiohttp
import pytest
from aiosmtpd.controller import Controller

from gateway.cli.setup import commented_settings
from tests import datacite, dovecot, postfix
from tests.process import Installation, free_port, wait_for
from tests.world import AUTHOR, HOLES, READER, Mail, body_of, compose, pdf_of

pytestmark = pytest.mark.skipif(not dovecot.AVAILABLE, reason="needs Dovecot and root")

ADDRESS, BASE = "papers@example.org", "https://papers.example.org"
YEAR = datetime.now(UTC).year
CATALOGUE = f"""\ufeffPreprint ID;Title;Authors List;Date\r
2019/001;Invariant variation problems;Emmy Noether;2019-07-26\r
{YEAR}/007;Ideal theory in rings;Emmy Noether, Grete Hermann;{YEAR}-01-01\r
"""


class SubmissionServer:
    def __init__(self):
        self.mails = []

    async def handle_DATA(self, server, session, envelope):
        assert envelope.mail_from == ADDRESS
        self.mails.append(Mail(envelope.content))
        return "250 OK"

    def next_with(self, words):
        def found():
            return next((mail for mail in self.mails if words in mail.subject + mail.words), None)

        self.mails.remove(mail := wait_for(found))
        return mail


def move_in(archive, mailbox, sent):
    def write(subject, body="", **options):
        options |= {"To": ADDRESS, "proven": False, "now": time.time()}
        mailbox.add(compose(subject, body, **options))

    def reply(mail, text):
        write(f"Re: {mail.subject}", text, sender=mail.to, In_Reply_To=mail.message["Message-ID"])

    write("put", body_of(HOLES, Categories="hep-th"), files={"paper.pdf": pdf_of(HOLES)})
    asked = sent.next_with("publishes it under CC BY 4.0")
    reply(asked, "yes")
    reply(sent.next_with("It is the first paper from this address"), "approve")
    assert sent.next_with(f"has the DOI {datacite.PREFIX}/{YEAR}/008").to == AUTHOR
    write("list 2019", sender=READER)
    assert "2019/001" in sent.next_with("Invariant variation problems").text
    write("Request", f"Could you send me the abstract of {YEAR}/008, please?", sender=READER)
    record = sent.next_with(f"Paper {YEAR}/008v1").text
    assert f"DOI: {datacite.PREFIX}/{YEAR}/008\nLicense: CC BY 4.0" in record
    assert "1 registered" in archive.run("check")


async def test_a_society_moves_in(tmp_path):
    archive, sent, web_port = Installation(tmp_path), SubmissionServer(), free_port()
    relay = Controller(sent, hostname="127.0.0.1", port=free_port())
    (tmp_path / "password").write_text(dovecot.PASSWORD)
    (tmp_path / "doi-password").write_text(datacite.PASSWORD)
    (tmp_path / "catalogue.csv").write_text(CATALOGUE)
    async with datacite.running() as service:
        with postfix.folder() as root, dovecot.Dovecot(root).running() as mailbox:
            people = {"operators": ["you@example.org"], "moderators": ["you@example.org"]}
            identity = {"numbering": "{year}/{number:03}", "default_license": "CC BY 4.0"}
            account = {"prefix": datacite.PREFIX, "repository": datacite.REPOSITORY}
            answers = {
                "archive": {"address": ADDRESS} | people | identity,
                "smtp": {"port": archive.port},
                "auth": {"verify_dkim": False},
                "mailbox": {"host": "127.0.0.1", "port": mailbox.port, "password_file": "password"},
                "relay": {"host": "127.0.0.1", "port": relay.port, "sender": "fixed"},
                "web": {"port": web_port, "base_url": BASE},
                "doi": account | {"url": service.url},
            }
            archive.config.write_text(commented_settings(answers))
            relay.start()
            try:
                await asyncio.to_thread(archive.run, "check")  # which asks the stand-in
                archive.run("import", tmp_path / "catalogue.csv")
                with archive.serving():
                    await asyncio.to_thread(move_in, archive, mailbox, sent)
                    [registered] = service.records.values()
                    page = registered["url"].replace(BASE, f"http://127.0.0.1:{web_port}")
                    async with aiohttp.request("GET", page) as answer:
                        assert f"https://doi.org/{registered['doi']}" in await answer.text()
            finally:
                relay.stop()
