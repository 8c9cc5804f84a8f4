"""kill -9 at random moments under mixed load. GATEWAY_KILLS and GATEWAY_SEED change the run."""

import hashlib
import itertools
import os
import re
import signal
import smtplib
import sqlite3
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from email.parser import BytesHeaderParser
from random import Random

from aiosmtpd.controller import Controller

from gateway.archive import subscriptions
from gateway.store.database import column, scalar, transaction
from tests.process import free_port, wait_for
from tests.watching import Watched, children
from tests.world import HOLES, Mail, body_of, compose

KILLS = int(os.environ.get("GATEWAY_KILLS", 5))
SEED = int(os.environ.get("GATEWAY_SEED", 1))
AUTHORS = 3  # at once
SUBSCRIBERS = [f"reader{n:03}@example.net" for n in range(250)]  # more than one batch
HALF_QUEUED = "SELECT 1 FROM editions WHERE reached != '' AND NOT finished"
MAILING_DONE = "SELECT 1 FROM jobs WHERE name = 'announce' AND ran > 0"
MOMENTS = ("under load", "under load", "in a mailing", "under load", "while starting")
UNFINISHED = {
    "mail in the inbox": "SELECT 1 FROM inbox",
    "mail in the outbox": "SELECT 1 FROM outbox",
    "a mailing half queued": HALF_QUEUED,
}


class Relay:
    def __init__(self):
        self.copies = defaultdict(list)  # by Message-ID, the hash of each delivery
        self.answers = defaultdict(list)  # by the Message-ID that they answer
        self.mailings = defaultdict(list)  # by subscriber, the papers in each

    async def handle_DATA(self, server, session, envelope):
        raw = envelope.content
        head = BytesHeaderParser().parsebytes(raw.partition(b"\r\n\r\n")[0])
        copies = self.copies[head["Message-ID"].strip()]
        copies.append(hashlib.sha256(raw).digest())
        if len(copies) == 1 and head["List-Id"]:
            papers = frozenset(re.findall(r"preprint:(\d{4}\.\d{5})", raw.decode()))
            self.mailings[envelope.rcpt_tos[0]].append(papers)
        elif len(copies) == 1 and head["In-Reply-To"]:
            self.answers[head["In-Reply-To"].strip()].append(raw)
        return "250 OK"


class People:
    """They write through a mail server of their own, which tries until it hears 250."""

    def __init__(self, port, relay):
        self.port, self.relay = port, relay
        self.accepted, self.joined, self.downloads, self.papers = [], [], [], {}
        self.enough, self.abandoned = threading.Event(), threading.Event()

    def send(self, subject, body="", **options):
        message = compose(subject, body, now=time.time(), **options)

        def taken():
            with suppress(OSError), closing(smtplib.SMTP("127.0.0.1", self.port, "client")) as smtp:
                return smtp.send_message(message) == {}

        self.until(taken)
        self.accepted.append(message["Message-ID"])
        return message["Message-ID"]

    def until(self, condition):
        wait_for(lambda: self.abandoned.is_set() or condition())
        assert not self.abandoned.is_set()

    def outcome(self, message_id):
        """The answer to a message, after any confirmation that it needs."""
        self.until(lambda: message_id in self.relay.answers)
        reply = Mail(self.relay.answers[message_id][0])
        if reply.status == "confirm":
            yes = self.send(f"Re: {reply.subject}", "yes", sender=reply.to, proven=False)
            return self.outcome(yes)
        assert reply.status == "ok", reply
        return reply

    def live(self, thread):
        for turn in itertools.count():
            self.publish_and_read(f"{thread}-{turn}")
            if self.enough.is_set():
                return

    def publish_and_read(self, name):
        random = Random(f"{SEED} {name}")
        author, fan = f"author{name}@example.org", f"fan{name}@example.net"
        words = HOLES["Abstract"].split()
        fields = HOLES | {"Abstract": " ".join(random.sample(words, len(words)))}
        versions = [{"data.bin": random.randbytes(n)} for n in random.sample([900, 400_000], 2)]

        def send(*parts, **options):
            return self.send(*parts, proven=random.random() < 0.6, **options)

        joining = send("subscribe hep-th", sender=fan)
        put = send("put", body_of(fields, Categories="hep-th"), sender=author, files=versions[0])
        paper = self.outcome(put).paper.removesuffix("v1")
        replaced = self.outcome(send(f"replace {paper}", sender=author, files=versions[1]))
        assert replaced.paper == f"{paper}v2"
        self.papers[paper] = author
        wanted = [random.randrange(2) for _ in range(4)]
        gets = [
            send(f"get {paper}v{version + 1}", sender=f"guest{name}-{n}@example.net")
            for n, version in enumerate(wanted)
        ]
        for get, version in zip(gets, wanted, strict=True):
            assert self.outcome(get).files == versions[version]
            self.downloads.append(paper)
        self.outcome(joining)
        self.joined.append(fan)


def await_moment(moment, gateway, process, relay, random, lives):
    """Progress sets the moment, so that a slow machine gets as far as a quick one."""
    if moment == "while starting":
        return time.sleep(random.uniform(0, 1.5))
    gateway.wait_until_ready(process)
    if moment == "in a mailing":
        with gateway.database() as db:
            while not scalar(db, f"{HALF_QUEUED} UNION {MAILING_DONE}"):
                assert "announce failed" not in gateway.log.read_text()
                time.sleep(0.001)  # it is half queued only briefly
        return None
    target = len(relay.answers) + random.randint(5, 30)
    wait_for(lambda: len(relay.answers) >= target or any(f.result() for f in lives if f.done()))
    return time.sleep(random.uniform(0, 0.1))


def crash(moment, gateway, relay, random, lives):
    """Start the daemon and kill it. Returns what it left unfinished."""
    with_workers = moment == "in a mailing" or random.random() < 0.5
    if moment == "in a mailing":
        with gateway.database() as db:
            db.execute("UPDATE jobs SET ran = 0 WHERE name = 'announce'")
    process = gateway.start()
    try:
        await_moment(moment, gateway, process, relay, random, lives)
        assert process.poll() is None, gateway.log.read_text()
    finally:
        workers = children(process.pid, "") if with_workers else []  # as systemd would end them
        process.kill()
        for worker in workers:
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
        process.wait()
    assert "Traceback" not in gateway.log.read_text(), gateway.log.read_text()
    # Read-only, so that the next daemon finds the write-ahead log as this one left it.
    with closing(sqlite3.connect(f"file:{gateway.data}/archive.db?mode=ro", uri=True)) as db:
        return [what for what, query in UNFINISHED.items() if scalar(db, query)]


def test_every_accepted_message_takes_effect_once_and_is_answered(tmp_path, request):
    relay, random = Relay(), Random(SEED)
    server = Controller(relay, "127.0.0.1", free_port(), server_hostname="relay", ready_timeout=60)
    server.start()
    request.addfinalizer(server.stop)
    more = f"[relay]\nport = {server.port}\n[limits]\nreplies_per_day = 100000\n"
    gateway = Watched(tmp_path, more)
    people, interrupted = People(gateway.port, relay), Counter()
    gateway.run("check")  # makes the data directory
    with gateway.database() as db, transaction(db):
        for address in SUBSCRIBERS:
            subscriptions.choose(db, address, ["hep-th"])

    with ThreadPoolExecutor(AUTHORS) as threads:
        try:
            lives = [threads.submit(people.live, n) for n in range(AUTHORS)]
            for moment in itertools.islice(itertools.cycle(MOMENTS), KILLS):
                interrupted.update(crash(moment, gateway, relay, random, lives))
            people.enough.set()
            with gateway.serving():
                for life in lives:
                    life.result()
                gateway.run("run", "announce")
                gateway.wait_until_idle()
        finally:
            people.abandoned.set()

    assert all(len(relay.answers[message_id]) == 1 for message_id in people.accepted)
    assert all(len(set(copies)) == 1 for copies in relay.copies.values())
    with gateway.database() as db:
        check_effects(db, people)
        editions = check_mailings(db, relay, people)
    gateway.run("verify")
    twice = sum(len(copies) > 1 for copies in relay.copies.values())
    print(
        f"\n{KILLS} kills, which found {dict(interrupted)}; {len(people.accepted)} messages,"
        f" {len(people.papers)} papers, {editions} mailings; {len(relay.copies)} letters,"
        f" of which {twice} came more than once"
    )


def check_effects(db, people):
    owners = "SELECT id, address FROM papers LEFT JOIN owners ON paper = key"
    assert sorted(db.execute(owners)) == sorted(people.papers.items())
    assert set(column(db, "SELECT latest FROM papers")) == {2}
    assert scalar(db, "SELECT count(*) FROM news") == 2 * len(people.papers)
    downloads = """SELECT id, sum(times) FROM usage_events JOIN papers ON key = paper
                   WHERE left_out = '' GROUP BY id"""
    assert dict(db.execute(downloads)) == Counter(people.downloads)
    assert set(column(db, "SELECT address FROM subscriptions")) == {*SUBSCRIBERS, *people.joined}
    assert not scalar(db, "SELECT 1 FROM confirmations UNION SELECT 1 FROM inbox")


def check_mailings(db, relay, people):
    query = "SELECT group_concat(id) FROM news JOIN papers ON key = paper GROUP BY edition"
    editions = Counter(frozenset(ids.split(",")) for ids in column(db, query))
    for address in SUBSCRIBERS:
        assert Counter(relay.mailings[address]) == editions, address
    for address in people.joined:
        assert Counter(relay.mailings[address]) <= editions, address
    return editions.total()
