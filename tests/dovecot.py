"""A private instance of a real Dovecot on loopback, with one mailbox for any login."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager

from imapclient import IMAPClient

from tests.process import free_port, listens, wait_for

DOVECOT = shutil.which("dovecot", path="/usr/sbin")
AVAILABLE = bool(DOVECOT) and os.geteuid() == 0
PASSWORD = "sesame"  # which also passes as a token in XOAUTH2

SETTINGS = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
listen = 127.0.0.1
protocols = imap
ssl = no
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:{root}/mail
mailbox_idle_check_interval = 1s
passdb {{
  driver = static
  args = password={password} nodelay=y
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
"""


class Dovecot:
    """Its users must be able to enter `root`."""

    def __init__(self, root):
        self.root, self.port = root, free_port()
        (root / "mail").mkdir()
        shutil.chown(root / "mail", "nobody", "nogroup")

    @contextmanager
    def running(self, more=""):
        settings = SETTINGS.format(root=self.root, port=self.port, password=PASSWORD)
        (self.root / "conf").write_text(settings + more)
        command = [DOVECOT, "-F", "-c", self.root / "conf"]
        with subprocess.Popen(command, start_new_session=True) as master:
            try:
                wait_for(lambda: listens(self.port), 20)
                yield self
            finally:
                os.killpg(master.pid, signal.SIGKILL)
        wait_for(lambda: not listens(self.port), 20)

    @contextmanager
    def client(self):
        with IMAPClient("127.0.0.1", self.port, ssl=False) as client:
            client.login("archive", PASSWORD)
            client.select_folder("INBOX")
            yield client

    def add(self, *messages, at=None):
        with self.client() as client:
            for message in messages:
                client.append("INBOX", bytes(message), msg_time=at)

    def having(self, criterion):
        with self.client() as client:
            return client.search(criterion)

    def renumber(self):
        """As after a restore: a new UIDVALIDITY, and everything has only just arrived."""
        for path in (self.root / "mail").glob("dovecot*"):
            path.unlink()
        (self.root / "mail" / "dovecot-uidlist").write_text("3 V77 N500\n")
        shutil.chown(self.root / "mail" / "dovecot-uidlist", "nobody", "nogroup")
        for path in (self.root / "mail").glob("*/*"):
            path.touch()
