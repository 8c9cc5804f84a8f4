"""python -m benchmarks.speed DATA: needs root, for Postfix. See benchmarks/README.md."""

import argparse
import asyncio
import base64
import os
import random
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import uvloop

from benchmarks.speed import signing, wire
from benchmarks.speed.systems import SIZES, Gateway, Mailman, Postfix, memory
from gateway import config
from gateway.archive import announcements, papers, subscriptions
from gateway.store.database import connect, transaction
from tests.world import HOLES, body_of

SUBSCRIBERS, DAY_OF_PAPERS = 20_000, 400
WAYS = {  # how a mail is made, and whether its connection is kept
    "a new connection a mail": (wire.request, False),
    "kept connections": (wire.request, True),
    "DKIM, kept connections": (signing.request, True),
}
MIXED = b'Content-Type: multipart/mixed; boundary="cut"\r\n'


def report(work, unit, ours, **peers):
    against = "; ".join(
        f"{name} {value:,.1f} ({ours / value:.2f}x)" for name, value in peers.items()
    )
    print(f"{work}: {ours:,.1f} {unit}{'; ' * bool(peers)}{against}", flush=True)


def encoded(size):
    return base64.encodebytes(os.urandom(size)).replace(b"\n", b"\r\n")


def with_file(to, subject, lines, **options):
    """A mail with an attachment that no other mail has."""
    text = body_of(HOLES).replace("\n", "\r\n").encode()
    head = b"--cut\r\n\r\n" + text + b"--cut\r\nContent-Transfer-Encoding: base64\r\n"
    head += b'Content-Disposition: attachment; filename="data.bin"\r\n\r\n' + encoded(57)
    return wire.request(to, subject, [head, lines, b"--cut--\r\n"], mime=MIXED, **options)


class Bench:
    def __init__(self, sink, gateways, postfix, mailman, rounds, mails):
        self.sink, self.gateways, self.postfix, self.mailman = sink, gateways, postfix, mailman
        self.gateway, self.rounds, self.mails = gateways["gateway"], rounds, mails
        self.systems = gateways | {"Postfix": postfix} | ({"Mailman": mailman} if mailman else {})

    async def rates(self, loads, *, kept=False):
        """Each (system, make, count) in turns, after a round of warming.

        Returns the median rates and, for gateways, the median microseconds of CPU a mail.
        """
        rates, costs = defaultdict(list), defaultdict(list)
        for _ in range(self.rounds + 1):
            for name, (system, make, count) in loads.items():
                before = system.cpu_seconds() if name in self.gateways else None
                rates[name].append(await wire.rate(system, self.sink, make, count, kept=kept))
                await asyncio.sleep(0.2)  # until the last deliveries are recorded
                if before is not None:
                    costs[name].append((system.cpu_seconds() - before) / count * 1e6)
        return [{name: median(all[1:]) for name, all in found.items()} for found in (rates, costs)]

    async def idle(self):
        await self.samples(self.gateway, 3)
        sizes = {name: memory(system.pid) for name, system in self.systems.items()}
        report("Memory, idle", "MiB", sizes.pop("gateway"), **sizes)

    async def small(self):
        for way, (request, kept) in WAYS.items():
            loads = {
                name: (system, partial(system.small, request), self.mails)
                for name, system in self.systems.items()
                if system is not self.mailman
            }
            if self.mailman and not kept:
                loads["Mailman"] = (self.mailman, self.mailman.small, 200)
            rates, costs = await self.rates(loads, kept=kept)
            for gateway in self.gateways.values():
                gateway.check_log()
            report(f"get ID.abs, {way}", "a second", rates.pop("gateway"), **rates)
            report("    CPU a request", "µs", costs.pop("gateway"), **costs)

    async def samples(self, system, count, until=None):
        times = []
        while not until.done() if until else len(times) < count:
            times.append(await wire.latency(system, self.sink, system.small()))
            await asyncio.sleep(0.02)
        return times

    async def single(self):
        times = {name: [] for name in self.systems}
        for _ in range(self.rounds):
            for name, system in self.systems.items():
                times[name] += await self.samples(system, 5 if system is self.mailman else 100)
        ours = times.pop("gateway")
        medians = {name: median(found) for name, found in times.items()}
        report("One request, median", "ms", median(ours), **medians)
        self.tail("One request", ours)
        refit = asyncio.create_task(self.job("refit-classifier"))
        self.tail("During a refit", await self.samples(self.gateway, 0, refit))

    def tail(self, when, times):
        report(
            f"{when}, 99th percentile of {len(times)}",
            "ms",
            quantiles(times, n=100, method="inclusive")[-1],
        )

    async def job(self, name):
        await asyncio.to_thread(self.gateway.installation.run, "run", name)

    async def large(self):
        ours, theirs = self.gateway, self.postfix
        for label, size in SIZES.items():
            lines, count = encoded(size), 200 if size < 5e6 else 40
            rates, _ = await self.rates(
                {
                    "get of": (
                        ours,
                        partial(wire.request, ours.address, f"get {ours.large[label]}"),
                        count,
                    ),
                    "Postfix": (theirs, partial(with_file, theirs.address, "paper", lines), count),
                    "Receiving": (ours, partial(with_file, ours.address, "help", lines), count),
                    "put of": (
                        ours,
                        partial(with_file, ours.address, "put", lines, proven=False),
                        count,
                    ),
                }
            )
            relayed = rates.pop("Postfix")
            for work, rate in rates.items():
                report(f"{work} {label}", "a second", rate, Postfix=relayed)

    async def mailing(self):
        self.subscribe()
        before, sent = self.sink.count, self.sink.bytes
        announcing = asyncio.create_task(self.job("announce"))
        done = asyncio.create_task(self.pace(before, SUBSCRIBERS))
        times = await self.samples(self.gateway, 0, done)
        await announcing
        rate, size = done.result(), (self.sink.bytes - sent) // SUBSCRIBERS
        peers = {"Mailman": await self.digest(size)} if self.mailman else {}
        report(
            f"Mailing to {SUBSCRIBERS:,}, {size // 1000} KB on average", "a second", rate, **peers
        )
        self.tail("During the mailing", times)

    async def pace(self, before, count):
        """Mails a second from the first to the last, which leaves out each system's start."""
        first = await self.sink.reach(before + 1)
        return count / (await self.sink.reach(before + count) - first)

    def subscribe(self):
        """A day of real papers; readers of one to three categories, a fifth with searches too."""
        settings, chance = config.load(self.gateway.installation.config), random.Random(0)
        with closing(connect(settings.database)) as db, transaction(db):
            day = papers.by_keys(db, range(1000, 1000 + DAY_OF_PAPERS))
            for paper in day:
                announcements.note(db, paper.key, "new", int(time.time()))
            for number in range(SUBSCRIBERS):
                liked = chance.sample(day, chance.randint(1, 3))
                choices = [paper.categories[0] for paper in liked]
                searches = [
                    f"author:{liked[0].authors[0]}",
                    f"find:{max(liked[0].title.split(), key=len)}",
                ]
                subscriptions.choose(
                    db, f"s{number}@example.org", choices + searches * (number % 5 == 0)
                )

    async def digest(self, size):
        mailman, before = self.mailman, self.sink.count
        text = wire.FILLER * (size // len(wire.FILLER))
        await wire.send(mailman, [wire.request(mailman.address, "News", text)])
        await asyncio.sleep(5)
        sending = asyncio.create_task(asyncio.to_thread(mailman.run, "digests", "--send"))
        rate = await self.pace(before, mailman.members)
        await sending
        return rate

    async def burst(self):
        make = partial(with_file, self.gateway.address, "put", encoded(30_000_000), proven=False)
        sending, peak = asyncio.create_task(wire.rate(self.gateway, self.sink, make, 20)), 0
        while not sending.done():
            peak = max(peak, await asyncio.to_thread(memory, self.gateway.pid))
            await asyncio.sleep(0.02)
        report(f"Twenty 30 MB submissions at once, in {20 / sending.result():.0f} s", "MiB", peak)


PARTS = ("idle", "small", "single", "large", "mailing", "burst")


async def main(options):
    sink, resolver = wire.Sink(), signing.Resolver()
    await sink.start()
    await resolver.start()
    checkouts = {"gateway": Path(__file__).parents[2]} | {str(p): p for p in options.earlier}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        gateways = {
            name: stack.enter_context(
                Gateway(folder / f"gateway{number}", sink, resolver, options.data, path).running()
            )
            for number, (name, path) in enumerate(checkouts.items())
        }
        postfix = stack.enter_context(Postfix(folder / "postfix", sink).running())
        mailman = options.mailman and stack.enter_context(
            Mailman(folder / "mailman", sink, options.mailman).running()
        )
        rounds, mails = (3, 1000) if options.short else (5, 2000)
        bench = Bench(sink, gateways, postfix, mailman, options.rounds or rounds, mails)
        if mailman:
            await bench.samples(mailman, 2)  # until all its runners are up
        wanted = options.only or (["small"] if options.short else PARTS)
        for part in sorted(wanted, key=PARTS.index):
            await getattr(bench, part)()


def checkout(text):
    """Without this check, Python would fall back on the installed code."""
    if not Path(text, "gateway", "__main__.py").is_file():
        raise argparse.ArgumentTypeError(f"{text} is no checkout of the gateway")
    return Path(text)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="a folder with arxiv/train-2016a.jsonl.gz")
parser.add_argument("--mailman", help="a virtual environment with Mailman 3 in it")
parser.add_argument(
    "--earlier", type=checkout, action="append", default=[], help="a checkout to compare with"
)
parser.add_argument("--short", action="store_true", help="only get ID.abs, in about a minute")
parser.add_argument("--only", nargs="+", choices=PARTS)
parser.add_argument("--rounds", type=int)
uvloop.run(main(parser.parse_args()))
