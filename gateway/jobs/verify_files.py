"""Checks stored files against their hashes, and reports the damage that is found anywhere."""

from email import message_from_bytes, policy

from gateway import notices
from gateway.archive import verifying
from gateway.config import DAY
from gateway.jobs.run import Run
from gateway.message.compose import OutgoingMessage
from gateway.queue import outbox
from gateway.site import Site
from gateway.store.database import Db, column, scalar, transaction
from gateway.store.files import in_use
from gateway.templating import plural

ALARMS_A_DAY = 5  # a disk that is not mounted must not bring a mail for each file
SHOWN_FILES = 50


def run(job: Run) -> str:
    """Each day, the sixteenth of the files whose hashes begin with one digit; by hand, all."""
    db, store = job.db, job.site.files
    pattern = "*" if job.by_hand else f"{job.now // DAY % 16:x}*"
    query = """SELECT digest FROM file_uses WHERE digest GLOB ?
               UNION SELECT digest FROM damaged_files"""
    digests = set(column(db, query, pattern))
    faults = {digest: fault for digest in digests if (fault := store.fault(digest))}
    with transaction(db):
        for digest in column(db, "SELECT digest FROM damaged_files"):
            if digest in digests and not (digest in faults and in_use(db, digest)):
                db.execute("DELETE FROM damaged_files WHERE digest = ?", (digest,))
        report(job.site, faults, job.now, db)
    damaged = scalar(db, "SELECT count(*) FROM damaged_files")
    return f"Checked {plural(len(digests), 'file')}; {damaged:,} damaged or missing."


def report(site: Site, faults: dict[str, str], now: int, db: Db) -> None:
    """Record faults, free the mail that waits for those files, and tell the operators."""
    for digest, fault in faults.items():
        if in_use(db, digest):  # else it was deleted on purpose while someone was asking for it
            query = "INSERT OR IGNORE INTO damaged_files VALUES (?, ?, NULL)"
            db.execute(query, (digest, fault))
    query = "SELECT count(DISTINCT told) FROM damaged_files WHERE told BETWEEN ? AND ?"
    if scalar(db, query, now - DAY, now) < ALARMS_A_DAY:
        query = "UPDATE damaged_files SET told = ? WHERE told IS NULL RETURNING digest, fault"
        if new := db.execute(query, (now,)).fetchall():
            shown = [verifying.describe(db, site.files, *row) for row in new[:SHOWN_FILES]]
            operators = site.settings.archive.operators
            notices.tell(db, site, operators, "files_damaged", now, faults=shown, count=len(new))
    query = """SELECT id FROM file_uses JOIN outbox ON id = CAST(substr(user, 8) AS INTEGER)
               WHERE digest = ? AND user LIKE 'outbox:%' AND attempts"""  # else it may be under way
    for digest in faults:
        for number in column(db, query, digest):
            _send_without_files(db, site, number, now)


def _send_without_files(db: Db, site: Site, number: int, now: int) -> None:
    """Queue a mail again without attachments. Not a mailing, whose text is the damaged file."""
    sent, stored = outbox.sent_mail(db, number), outbox.show(db, number)
    if not sent or not stored or sent.kind not in ("reply", "notice"):
        return
    was = message_from_bytes(stored.content, policy=policy.default)
    body = was.get_body(("plain",))
    text = body.get_content().replace("\r\n", "\n") if body else ""
    subject, preface = site.templates.mail("notices/without_files.txt", subject=was["Subject"])
    headers = {name: str(value) for name, value in was.items() if name.startswith("X-Gateway-")}
    message = OutgoingMessage(
        sent.to,
        subject,
        f"{preface}\n{text}",
        sent.kind,
        headers=headers | ({"X-Gateway-Status": "error"} if sent.kind == "reply" else {}),
        in_reply_to=str(was["In-Reply-To"] or ""),
        about=sent.about,
    )
    outbox.drop(db, site.files, [number])
    site.outbox.post(db, message, now)
