"""Makes 0.1.0.tar.gz: an installation in mid-work, as that release leaves it.

It uses the release's own code and test helpers. In a checkout of commit 777e092:

    PYTHONPATH=. python PATH/TO/make_release_data.py 0.1.0.tar.gz
"""

import asyncio
import shutil
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from gateway import config, daemon
from gateway.jobs import schedule
from gateway.store.database import connect
from tests.world import AUTHSERV, GRAPHS, HOLES, READER, Clock, World, body_of, compose, pdf_of

CONFIG = f"""
[archive]
endorsed_domains = ["example.org"]
templates = "overrides"
[smtp]
port = 0
[auth]
verify_dkim = false
trusted_authserv_id = "{AUTHSERV}"
"""
STARS = {
    "Title": "Rotation of young stars in open clusters",
    "Authors": "Dora Dunn",
    "Abstract": "We measure rotation periods of young low-mass stars in three open clusters from "
    "their light curves, and compare stellar spin-down with models of magnetic braking.",
}


async def work(world):
    id = await world.publish(files={"paper.pdf": pdf_of(HOLES)})
    await world.ask(f"replace {id}", files={"paper.pdf": pdf_of(HOLES, body="Second.")})
    await world.ask("subscribe hep-th", "add author:Example", sender=READER)
    await world.deliver(compose(f"get {id}", sender=READER, Message_ID="<once@example.net>"))
    await world.confirm(await world.ask(f"get {id}", sender="granted@example.com", proven=False))
    await world.ask(f"get {id}v1", sender="stranger@example.com", proven=False)
    await world.ask("subscribe gr-qc", sender="joining@example.com", proven=False)
    await world.send(f"share {id} invited@example.net")
    await world.ask(f"withdraw {id}", "Lemma 3 is false.")
    await world.send(
        "put", body_of(GRAPHS), files={"g.pdf": pdf_of(GRAPHS)}, sender="held@example.com"
    )
    shown = await world.ask("put", files={"stars.pdf": pdf_of(STARS)}, sender="draft@example.org")
    await world.answer(shown, "Comments: 4 pages\nCategories: astro-ph.SR")
    await world.ask(
        "put 1/2", body_of(STARS), files={"s.pdf": pdf_of(STARS)}, sender="parts@example.org"
    )
    # From here on nothing is delivered, and then nothing is handled.
    world.db.execute(
        "CREATE TRIGGER stall AFTER INSERT ON outbox BEGIN UPDATE outbox SET due = 1 << 40; END"
    )
    await world.hand_in(compose(f"get {id}", sender="queued@example.net"))
    await asyncio.to_thread(schedule.perform, world.settings, "announce", world.clock.now, True)
    await asyncio.sleep(1)


async def main(folder):
    (folder / "config.toml").write_text(CONFIG)
    shutil.copytree("templates", folder / "overrides")
    reply = folder / "overrides/replies/get.txt"
    reply.write_text(reply.read_text() + "With the compliments of the society.\n")
    settings, clock = config.load(folder / "config.toml"), Clock()
    async with daemon.running(settings, clock) as running:
        with closing(connect(settings.database)) as db:
            await work(World(running, db, clock))
    with closing(connect(settings.database)) as db:
        db.executescript("DROP TRIGGER stall; UPDATE outbox SET due = 0")
        db.execute(
            "INSERT INTO inbox (at, peer_trusted, mail_from, recipients, raw) VALUES (?,1,?,?,?)",
            (
                clock.now,
                READER,
                "archive@localhost",
                compose("subscribe math", sender=READER).as_bytes(),
            ),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
        with tarfile.open(sys.argv[1], "w:gz") as bundle:
            bundle.add(scratch, ".")
