"""Harvest a whole archive with oaipmh-scythe: python benchmarks/harvest.py RECORDS

RECORDS, such as DATA/hep-th/papers.jsonl.gz, are imported and served by a daemon in another
process. After the harvest, the other pages are timed.
"""

import os
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from oaipmh_scythe import Scythe

from gateway.archive import records

PAGES = """/ /abs/{id} /list/all /list/all?page={last} /search?q=black+hole /search?q=model
    /search?q=the /stats /feed/all /sitemap1.xml /oai?verb=ListRecords&metadataPrefix=oai_dc
    /oai?verb=ListRecords&metadataPrefix=oai_dc&set=none"""


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def harvest(url, daemon, wanted):
    started, ours, theirs = time.monotonic(), time.process_time(), cpu_seconds(daemon)
    with Scythe(f"{url}/oai") as scythe:
        found = [record.header.identifier.split(":", 2)[2] for record in scythe.list_records()]
    print(
        f"{len(found):,} records in {time.monotonic() - started:.1f} s; CPU"
        f" {cpu_seconds(daemon) - theirs:.1f} s in the daemon,"
        f" {time.process_time() - ours:.1f} s in the harvester"
    )
    assert sorted(found) == sorted(wanted), "the harvest differs from what was imported"


def time_pages(url, daemon, ids, rounds=10):
    for path in PAGES.format(id=ids[len(ids) // 2], last=len(ids) // 50 or 1).split():
        urlopen(url + path).read()
        times, cpu = [], cpu_seconds(daemon)
        for _ in range(rounds):
            started = time.monotonic()
            urlopen(url + path).read()
            times.append(time.monotonic() - started)
        cpu = (cpu_seconds(daemon) - cpu) / rounds
        print(f"{statistics.median(times) * 1e3:5.0f} ms, CPU {cpu * 1e3:4.0f} ms  {path}")


def main(path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    ids, gateway = [record.id for record in records.read(path)], [sys.executable, "-m", "gateway"]
    with TemporaryDirectory() as folder:
        settings = f"[smtp]\nport = 0\n[auth]\nverify_dkim = false\n[web]\nport = {port}\n"
        Path(folder, "config.toml").write_text(settings)
        subprocess.run([*gateway, "import", path], cwd=folder, check=True)
        with subprocess.Popen([*gateway, "serve"], cwd=folder, stderr=subprocess.PIPE) as daemon:
            try:
                assert any(b"listening on" in line for line in daemon.stderr)
                harvest(f"http://127.0.0.1:{port}", daemon, ids)
                time_pages(f"http://127.0.0.1:{port}", daemon, ids)
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
