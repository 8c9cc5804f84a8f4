import quopri
from email import message_from_bytes

import pytest

from gateway.config import DAY
from gateway.message.bounces import BounceKind
from gateway.message.compose import FileSlice, OutgoingMessage
from gateway.queue import outbox
from gateway.queue.outbox import Outbox, QueueStats, SentMail

NOW = 1_800_000_000


@pytest.fixture
def sent(site, db):
    file = site.files.save("a.pdf", b"paper")
    files = [FileSlice(file.name, file.digest, file.size)]
    letter = OutgoingMessage("Ann@example.org", "", "", "daily", files=files, about="note")
    return SentMail(site.outbox.post(db, letter, NOW), letter.to, "daily", NOW, "note")


def test_a_letter_is_known_by_its_return_address_or_its_message_id(site, db, sent):
    content = outbox.show(db, sent.id).content
    address = site.outbox.return_address(sent.id, NOW)
    outbox.drop(db, site.files, [sent.id])
    for clue in (
        {"recipients": ["archive@localhost", address.upper()]},
        {"references": [message_from_bytes(content)["Message-ID"]]},
        {"raw": content},
        {"raw": quopri.encodestring(b"x" * 50 + content)},
    ):
        assert site.outbox.identify(db, **{"recipients": [], "references": []} | clue) == sent


def test_a_forged_stamp_names_no_letter(site, db, sent):
    other = Outbox(site.settings, b"another secret", site.files)
    forged = other.return_address(sent.id, NOW)
    moved = site.outbox.return_address(sent.id + 1, NOW).replace(f"gw-{sent.id + 1}", "gw-1")
    for address in (forged, moved, "archive+math@localhost", "\udcff"):
        assert not site.outbox.is_return_address(address)
        assert not site.outbox.identify(db, recipients=[address], references=[address])


@pytest.mark.parametrize("local", ["archive", "a" * 64, "é" * 32])
def test_a_return_address_has_a_legal_length(configure, site, local):
    outbox = Outbox(configure(archive={"address": f"{local}@example.org"}), b"k", site.files)
    address = outbox.return_address(10**12, NOW)
    assert len(address.partition("@")[0].encode()) <= 64 and outbox.is_return_address(address)


def test_a_bounce_counts_once_and_a_delay_does_not_hide_it(db, sent):
    outcomes = (
        [BounceKind.OTHER] * 2 + [BounceKind.DEAD] * 2 + [BounceKind.OTHER, BounceKind.COMPLAINT]
    )
    noted = [outbox.note_bounce(db, sent, outcome, NOW + DAY) for outcome in outcomes]
    assert noted == [True, False, True, False, False, True]
    assert outbox.trouble(db, NOW + DAY, NOW + 2 * DAY) == QueueStats(1, NOW, 0, 1)
    assert outbox.trouble(db, NOW, NOW + DAY).bounced == 0


def test_forgetting_erases_letters_and_frees_their_files(site, db, sent):
    kept = site.outbox.post(db, OutgoingMessage("bob@example.org", "", ""), NOW)
    outbox.forget(db, site.files, "ann@example.org")
    site.files.sweep(db)
    assert [letter.id for letter in outbox.queued(db)] == [kept] and not list(site.files.paths())
    assert "Ann" not in "".join(db.iterdump())


def test_records_expire_but_waiting_letters_do_not(site, db, sent):
    address = site.outbox.return_address(sent.id, NOW)
    outbox.expire(db, site.files, NOW + 31 * DAY)
    assert outbox.drop(db, site.files, [sent.id]) == 1
    for days, found in ((29, sent), (31, None)):
        outbox.expire(db, site.files, NOW + days * DAY)
        assert site.outbox.identify(db, recipients=[address], references=[]) == found
    assert site.outbox.post(db, OutgoingMessage("bob@example.org", "", ""), NOW) > sent.id
