"""How long a proven `help` waits for its answer during a flood: python -m benchmarks.floods."""

import json
import smtplib
import socket
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random
from urllib.parse import quote

from tests.documents import making
from tests.process import Installation, free_port, wait_for
from tests.world import HOLES, Mail, body_of, compose

PROBES = 20
PAPERS = 20_000
Flood = Callable[[smtplib.SMTP, int], object]


def prose(words: int, seed: int = 0) -> str:
    return " ".join(Random(seed).choices(HOLES["Abstract"].split(), k=words))


def offer(client: smtplib.SMTP, subject: str, body: str = "", **options: object) -> int:
    try:
        client.send_message(compose(subject, body, now=time.time(), **options))
    except smtplib.SMTPDataError as refusal:
        return refusal.smtp_code
    return 250


def forged_papers(client: smtplib.SMTP, web: int) -> object:
    """1,050 forged `classify` mails, each with a PDF of 120 full pages"""
    files = {"p.pdf": making.pdf("Dense", "Ann Ash", prose(100), prose(110_000))}
    senders = (f"{n}@example.com" for n in range(1050))
    return dict(
        Counter(offer(client, "classify", files=files, sender=s, proven=False) for s in senders)
    )


def long_texts(client: smtplib.SMTP, web: int) -> object:
    """20 mails of ten `classify` lines and 1.9 MB of text, half of them proven"""
    text = "classify\n" * 10 + body_of(HOLES) + "\n".join(prose(10, n) for n in range(40_000))
    codes = (
        offer(client, "", text[:1_900_000], sender=f"{n}@example.net", proven=n % 2 == 0)
        for n in range(20)
    )
    return dict(Counter(codes))


def abandoned_searches(client: smtplib.SMTP, web: int) -> object:
    """12 web searches for all years, whose clients hang up"""
    query = quote(" ".join(["year:1900-2099"] * 20))
    for _ in range(12):
        with socket.create_connection(("127.0.0.1", web)) as browser:
            browser.sendall(f"GET /search?q={query} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
            time.sleep(0.02)
    return "sent"


def probe(gateway: Installation, client: smtplib.SMTP, number: int) -> float:
    sender, folder = f"probe{number}@example.org", gateway.folder / "var/sent/new"
    seen, began = set(folder.glob("*")), time.monotonic()

    def is_answered() -> bool:
        seen.update(new := set(folder.glob("*")) - seen)
        return any(Mail(path.read_bytes()).to == sender for path in new)

    assert offer(client, "help", sender=sender) == 250
    wait_for(is_answered)
    return time.monotonic() - began


def measure(folder: Path, flood: Flood) -> None:
    web = free_port()
    gateway = Installation(folder, f"[web]\nport = {web}\n")
    if flood is abandoned_searches:
        records = (
            {"id": f"p{n}", "title": prose(8, n), "categories": "hep-th", "date": 1990 + n % 30}
            for n in range(PAPERS)
        )
        (folder / "papers.jsonl").write_text("\n".join(map(json.dumps, records)))
        gateway.run("import", folder / "papers.jsonl")
    with gateway.serving(), smtplib.SMTP("127.0.0.1", gateway.port, "client") as client:
        codes = flood(client, web)
        waits = [probe(gateway, client, number) for number in range(PROBES)]
    print(f"{flood.__doc__}: {codes}")
    print(f"  median {statistics.median(waits):.2f} s, longest {max(waits):.2f} s")


if __name__ == "__main__":
    for flood in (forged_papers, long_texts, abandoned_searches):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), flood)
