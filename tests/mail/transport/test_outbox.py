import quopri
from email import message_from_bytes

import pytest

from gateway.config import DAY
from gateway.mail import outbox
from gateway.mail.bounces import Outcome
from gateway.mail.outbox import Enclosure, Letter, Postbox, Sent, Trouble

NOW = 1_800_000_000


@pytest.fixture
def sent(site, db):
    file = site.files.save("a.pdf", b"paper")
    files = [Enclosure(file.name, file.digest, file.size)]
    letter = Letter("Ann@example.org", "", "", "daily", files=files, about="note")
    return Sent(site.postbox.post(db, letter, NOW), letter.to, "daily", NOW, "note")


def test_a_letter_is_known_by_its_return_address_or_its_message_id(site, db, sent):
    content = outbox.show(db, sent.id).content
    address = site.postbox.return_address(sent.id, NOW)
    outbox.drop(db, site.files, [sent.id])
    for clue in (
        {"recipients": ["archive@localhost", address.upper()]},
        {"references": [message_from_bytes(content)["Message-ID"]]},
        {"raw": content},
        {"raw": quopri.encodestring(b"x" * 50 + content)},
    ):
        assert site.postbox.identify(db, **{"recipients": [], "references": []} | clue) == sent


def test_a_forged_stamp_names_no_letter(site, db, sent):
    other = Postbox(site.settings, b"another secret", site.files)
    forged = other.return_address(sent.id, NOW)
    moved = site.postbox.return_address(sent.id + 1, NOW).replace(f"gw-{sent.id + 1}", "gw-1")
    for address in (forged, moved, "archive+math@localhost", "\udcff"):
        assert not site.postbox.is_return_address(address)
        assert not site.postbox.identify(db, recipients=[address], references=[address])


@pytest.mark.parametrize("local", ["archive", "a" * 64, "é" * 32])
def test_a_return_address_has_a_legal_length(configure, site, local):
    postbox = Postbox(configure(archive={"address": f"{local}@example.org"}), b"k", site.files)
    address = postbox.return_address(10**12, NOW)
    assert len(address.partition("@")[0].encode()) <= 64 and postbox.is_return_address(address)


def test_a_bounce_counts_once_and_a_delay_does_not_hide_it(db, sent):
    outcomes = [Outcome.OTHER] * 2 + [Outcome.DEAD] * 2 + [Outcome.OTHER, Outcome.COMPLAINT]
    noted = [outbox.note_bounce(db, sent, outcome, NOW + DAY) for outcome in outcomes]
    assert noted == [True, False, True, False, False, True]
    assert outbox.trouble(db, NOW + DAY, NOW + 2 * DAY) == Trouble(1, NOW, 0, 1)
    assert outbox.trouble(db, NOW, NOW + DAY).bounced == 0


def test_forgetting_erases_letters_and_frees_their_files(site, db, sent):
    kept = site.postbox.post(db, Letter("bob@example.org", "", ""), NOW)
    outbox.forget(db, site.files, "ann@example.org")
    site.files.sweep(db)
    assert [letter.id for letter in outbox.queued(db)] == [kept] and not list(site.files.paths())
    assert "Ann" not in "".join(db.iterdump())


def test_records_expire_but_waiting_letters_do_not(site, db, sent):
    address = site.postbox.return_address(sent.id, NOW)
    outbox.expire(db, site.files, NOW + 31 * DAY)
    assert outbox.drop(db, site.files, [sent.id]) == 1
    for days, found in ((29, sent), (31, None)):
        outbox.expire(db, site.files, NOW + days * DAY)
        assert site.postbox.identify(db, recipients=[address], references=[]) == found
    assert site.postbox.post(db, Letter("bob@example.org", "", ""), NOW) > sent.id
