"""Send real mail to a daemon on loopback: python benchmarks/mail_through_daemon.py DATA."""

import argparse
import csv
import re
import smtplib
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from email.utils import formatdate
from pathlib import Path

from gateway.message.parsing import read

ADDRESS = "archive@localhost"
SERVER = "mx.example.org"
# The allowance is raised so that it cannot be the reason for a silence.
SETTINGS = f"""
[smtp]
port = 0
[auth]
verify_dkim = false
trusted_authserv_id = "{SERVER}"
[limits]
replies_per_day = 1000000
"""
_REPLACED = re.compile(rb"^(?:To|Cc|Date|Message-ID)[ \t]*:.*\n(?:[ \t].*\n)*", re.I | re.M)


def vouched_for(raw: bytes, number: int) -> bytes:
    """The mail with all that proof needs: the server's word, our address, a fresh Date and id."""
    head, gap, body = re.sub(rb"\AFrom .*\n", b"", raw).partition(b"\r\n\r\n")
    domain = read(raw).sender.rpartition("@")[2]
    fresh = (
        f"Authentication-Results: {SERVER}; dmarc=pass header.from={domain}\r\n"
        f"To: {ADDRESS}\r\nDate: {formatdate()}\r\nMessage-ID: <{number}@{SERVER}>\r\n"
    )
    return fresh.encode() + _REPLACED.sub(b"", head + gap[:2]) + gap[2:] + body


def send_all(mails: dict[Path, bytes], folder: Path) -> dict[Path, str]:
    """What came of each mail: "refused", "parked", "answered" or "silence"."""
    (config := folder / "config.toml").write_text(SETTINGS)
    command = [sys.executable, "-m", "gateway", "--config", str(config), "serve"]
    with (log := folder / "log").open("w") as file:
        daemon = subprocess.Popen(command, stderr=file)
    try:
        while not (ready := re.search(r"listening on \S+:(\d+)", log.read_text())):
            assert daemon.poll() is None, log.read_text()
            time.sleep(0.05)
        with (
            smtplib.SMTP("127.0.0.1", int(ready[1]), "client") as client,
            closing(sqlite3.connect(folder / "var" / "archive.db")) as db,
        ):
            outcomes = {path: send(client, db, raw) for path, raw in mails.items()}
    finally:
        daemon.terminate()
        daemon.wait()
    print(f"  {log.read_text().count(' proven: ')} proven")
    return outcomes


def send(client: smtplib.SMTP, db: sqlite3.Connection, raw: bytes) -> str:
    """One at a time, so that any letter at all can be laid to the mail that caused it."""
    state = """SELECT (SELECT count(*) FROM sent_mail), count(*) FILTER (WHERE state = 'parked'),
                      count(*) FILTER (WHERE state != 'parked') FROM inbox"""
    letters, parked, _ = db.execute(state).fetchone()
    try:
        client.sendmail("someone@example.org", [ADDRESS], raw)  # a null sender is never answered
    except smtplib.SMTPResponseException:
        return "refused"
    while (after := db.execute(state).fetchone())[2]:
        time.sleep(0.002)
    return "parked" if after[1] > parked else "answered" if after[0] > letters else "silence"


def main(data: Path) -> int:
    paths = sorted((data / "mail").rglob("*.eml"))
    plain = {path: re.sub(rb"\r?\n", b"\r\n", path.read_bytes()) for path in paths}
    with (data / "mail" / "sisimai" / "expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    names = {row["file"] for row in rows if row["kind"] != "ordinary"}
    automatic = [data / "mail" / "sisimai" / name for name in sorted(names)]
    vouched = {path: vouched_for(raw, n) for n, (path, raw) in enumerate(plain.items())}
    faults = 0
    for title, mails in (("As they are", plain), ("Vouched for by the trusted server", vouched)):
        print(f"{title}: {len(mails)} mails")
        with tempfile.TemporaryDirectory() as folder:
            outcomes = send_all(mails, Path(folder))
        counts = Counter(outcomes.values())
        print("  " + ", ".join(f"{counts[o]} {o}" for o in ("refused", "parked", "answered")))
        answered = [path for path in automatic if outcomes[path] == "answered"]
        print(f"  {len(answered)} of {len(automatic)} automatic mails answered")
        for path in answered + [p for p in paths if outcomes[p] in ("refused", "parked")]:
            print(f"  {outcomes[path]}: {path.relative_to(data)}")
            faults += 1
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    sys.exit(main(parser.parse_args().data) > 0)
