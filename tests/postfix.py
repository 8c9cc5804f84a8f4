"""A private instance of a real Postfix, which knows only loopback and asks no DNS."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

POSTFIX = shutil.which("postfix", path="/usr/sbin:/usr/bin")
AVAILABLE = bool(POSTFIX) and os.geteuid() == 0

MASTER = """
127.0.0.1:{port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
tlsmgr unix - - n 1000? 1 tlsmgr
scache unix - - n - 1 scache
anvil unix - - n - 1 anvil
proxymap unix - - n - - proxymap
smtp unix - - n - - smtp
secure unix - - n - - smtp -o smtp_tls_security_level=encrypt
lmtp unix - - n - - lmtp
postlog unix-dgram n - n - 1 postlogd
"""


@contextmanager
def folder():
    """A root for Postfix, whose own user cannot enter pytest's tmp_path."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


@contextmanager
def running_postfix(root, port, **settings):
    """Yields the master's process id. Postfix's own user must be able to enter `root`."""
    for name in ("etc", "spool", "data"):
        (root / name).mkdir(parents=True)
    shutil.chown(root / "data", "postfix")
    main = {
        "compatibility_level": "3.6",
        "queue_directory": root / "spool",
        "data_directory": root / "data",
        "maillog_file_prefixes": root,
        "maillog_file": root / "log",
        "myhostname": "mx.example.org",
        "inet_interfaces": "127.0.0.1",
        "inet_protocols": "ipv4",
        "mynetworks": "127.0.0.1/32",
        "mydestination": "",
        "alias_maps": "",
        "alias_database": "",
        "in_flow_delay": 0,
        "smtpd_peername_lookup": "no",
        "smtp_dns_support_level": "disabled",
        "lmtp_dns_support_level": "disabled",
    } | settings
    (root / "etc/main.cf").write_text("".join(f"{key} = {value}\n" for key, value in main.items()))
    (root / "etc/master.cf").write_text(MASTER.format(port=port))
    subprocess.run([POSTFIX, "-c", root / "etc", "start"], check=True, capture_output=True)
    master = int((root / "spool/pid/master.pid").read_text())
    try:
        yield master
    finally:
        os.killpg(master, signal.SIGKILL)  # unlike `postfix abort`, works once `root` is gone
