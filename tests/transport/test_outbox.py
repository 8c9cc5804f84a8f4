import quopri
from email import message_from_bytes

import pytest

from gateway.config import DAY
from gateway.message.bounces import BounceKind
from gateway.message.compose import FileSlice, OutgoingMessage
from gateway.message.topics import PagedList
from gateway.queue import outbox
from gateway.queue.outbox import QueueStats, SentMail
from gateway.queue.return_addresses import OwnAddresses, Purpose

NOW = 1_800_000_000


@pytest.fixture
def sent(site, db):
    file = site.files.save("a.pdf", b"paper")
    files = [FileSlice(file.name, file.digest, file.size)]
    letter = OutgoingMessage(
        "Ann@example.org", "", "", "daily", files=files, about=PagedList("list")
    )
    return SentMail(site.outbox.post(db, letter, NOW), letter.to, "daily", NOW, PagedList("list"))


def test_a_letter_is_known_by_its_return_address_or_its_message_id(site, db, sent):
    content = outbox.show(db, sent.id).content
    address = site.addresses.return_address(sent.id, NOW)
    outbox.drop(db, site.files, [sent.id])
    for clue in (
        (["archive@localhost", address.upper()], b""),
        ([message_from_bytes(content)["Message-ID"]], b""),
        ([], content),
        ([], quopri.encodestring(b"x" * 50 + content)),
    ):
        assert site.outbox.identify(db, *clue) == sent


def test_a_forged_tag_names_no_mail(site, db, sent):
    forged = OwnAddresses("archive@localhost", b"another secret").return_address(sent.id, NOW)
    moved = site.addresses.return_address(sent.id + 1, NOW).replace(f"gw-{sent.id + 1}", "gw-1")
    for address in (forged, moved, "archive+math@localhost"):
        assert site.addresses.look_up(address).purpose is Purpose.REQUESTS
        assert not site.outbox.identify(db, [address, "\udcff"])


@pytest.mark.parametrize("local", ["archive", "a" * 64, "é" * 32])
def test_a_return_address_has_a_legal_length(local):
    addresses = OwnAddresses(f"{local}@example.org", b"k")
    address = addresses.return_address(10**12, NOW)
    assert len(address.partition("@")[0].encode()) <= 64
    assert addresses.look_up(address).purpose is Purpose.BOUNCES


def test_a_bounce_counts_once_and_a_delay_does_not_hide_it(db, sent):
    outcomes = (
        [BounceKind.OTHER] * 2 + [BounceKind.DEAD] * 2 + [BounceKind.OTHER, BounceKind.COMPLAINT]
    )
    noted = [outbox.note_bounce(db, sent, outcome, NOW + DAY) for outcome in outcomes]
    assert noted == [True, False, True, False, False, True]
    assert outbox.stats(db, NOW + DAY, NOW + 2 * DAY) == QueueStats(1, NOW, 0, 1)
    assert outbox.stats(db, NOW, NOW + DAY).bounced == 0


def test_forgetting_erases_letters_and_frees_their_files(site, db, sent):
    kept = site.outbox.post(db, OutgoingMessage("bob@example.org", "", ""), NOW)
    outbox.forget(db, site.files, "ann@example.org")
    site.files.sweep(db)
    assert [letter.id for letter in outbox.queued(db)] == [kept] and not list(site.files.paths())
    assert "Ann" not in "".join(db.iterdump())


def test_records_expire_but_waiting_letters_do_not(site, db, sent):
    address = site.addresses.return_address(sent.id, NOW)
    outbox.expire(db, site.files, NOW + 31 * DAY)
    assert outbox.drop(db, site.files, [sent.id]) == 1
    for days, found in ((29, sent), (31, None)):
        outbox.expire(db, site.files, NOW + days * DAY)
        assert site.outbox.identify(db, [address]) == found
    assert site.outbox.post(db, OutgoingMessage("bob@example.org", "", ""), NOW) > sent.id
