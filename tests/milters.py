"""Private instances of OpenDKIM and OpenDMARC, set up as the deployment page says."""

import re
import shutil
import socketserver
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import randrange

import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset

from tests import postfix
from tests.process import free_port, listens, wait_for

PAGE = (Path(__file__).parents[1] / "docs" / "deployment.md").read_text()
PROGRAMS = {name: shutil.which(name, path="/usr/sbin") for name in ("opendkim", "opendmarc")}
AVAILABLE = (
    postfix.AVAILABLE
    and all(PROGRAMS.values())
    and subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode == 0
)
# OpenDMARC asks the system's resolver, so it gets a resolv.conf that only it can see.
ISOLATED = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/resolv.conf && exec "$@"']
PACKAGED = {  # what matters of Debian's own files
    "opendkim": "Canonicalization relaxed/simple\nOversignHeaders From\n",
    "opendmarc": "PublicSuffixList /usr/share/publicsuffix/public_suffix_list.dat\n",
}


@contextmanager
def stub_dns(records):
    """Serves TXT records on port 53 of a loopback address, which it yields."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            answer = dns.message.make_response(dns.message.from_wire(self.request[0]), True)
            [question] = answer.question
            if not (text := records.get(str(question.name).lower().rstrip("."))):
                answer.set_rcode(dns.rcode.NXDOMAIN)
            elif question.rdtype == dns.rdatatype.TXT:
                answer.answer.append(
                    dns.rrset.from_text(question.name, 1, "IN", "TXT", f'"{text}"')
                )
            self.request[1].sendto(answer.to_wire(), self.client_address)

    host = f"127.53.{randrange(256)}.{randrange(1, 255)}"
    with socketserver.UDPServer((host, 53), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield host
        finally:
            server.shutdown()


@contextmanager
def running(folder, resolver, key):
    """Yields the page's settings for Postfix, with these milters in them."""
    (folder / "resolv.conf").write_text(f"nameserver {resolver}\n")
    (folder / "key").write_bytes(key)
    own = {"opendkim": f"Nameservers {resolver}\nRequireSafeKeys no\n", "opendmarc": ""}
    settings = dict(re.findall(r"^  '(\w+) = ?(.*)'", PAGE, re.M))
    with ExitStack() as stack:
        for name, program in PROGRAMS.items():
            text = re.search(rf"cat >>/etc/{name}.conf <<'END'\n(.*?)END", PAGE, re.S)[1]
            theirs, port = re.search(r"inet:(\d+)", text)[1], free_port()
            text = re.sub("KeyFile .*", f"KeyFile {folder}/key", text.replace(theirs, str(port)))
            (folder / name).write_text(PACKAGED[name] + text + own[name])
            command = [
                *ISOLATED,
                folder / "resolv.conf",
                program,
                "-f",
                "-c" if name == "opendmarc" else "-x",
                folder / name,
            ]
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
            wait_for(lambda port=port: listens(port), 20)
            settings["smtpd_milters"] = re.sub(
                rf":{theirs}\b", f":{port}", settings["smtpd_milters"]
            )
        yield {name: value for name, value in settings.items() if "_tls_" not in name}
