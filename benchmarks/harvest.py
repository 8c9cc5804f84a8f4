"""Harvest a whole archive with oaipmh-scythe: python benchmarks/harvest.py RECORDS

RECORDS, such as DATA/hep-th/papers.jsonl.gz, are imported and served by a daemon in another
process.
"""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from oaipmh_scythe import Scythe

from gateway.transfer import records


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
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
