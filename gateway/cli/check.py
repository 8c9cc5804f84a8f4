"""`check`: finds the usual mistakes before the first mail does."""

import asyncio
import os
import shutil
import smtplib
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import formatdate, make_msgid
from functools import partial

import click

from gateway.addresses import domain_of, for_wire
from gateway.cli import context
from gateway.cli.overrides import check_overrides
from gateway.cli.queue import blockers
from gateway.config import Settings
from gateway.config.values import is_loopback, with_port
from gateway.errors import OperatorError
from gateway.queue.return_addresses import OwnAddresses
from gateway.senders import duplicates
from gateway.store.database import column
from gateway.store.directory import is_serving, prepare
from gateway.transport import relay
from gateway.transport.listener import tls_context

PROBE_SECONDS = 10
PROBE_SENDER = "probe@forged.invalid"


class Untested(Exception):
    """A check could not be made, which is no fault."""


@click.command()
@click.option(
    "--mta",
    metavar="HOST:PORT",
    type=context.host_and_port,
    help="Your own mail server, to test that it strips forged Authentication-Results headers."
    " Default: the relay, if it is on this machine.",
)
def check(mta: tuple[str, int] | None) -> None:
    """Test the settings, data directory, ports, certificate, logins and templates."""
    settings = context.settings()
    checks: dict[str, Callable[[Settings], str]] = {
        "addresses": _addresses,
        "data directory": _data_directory,
        "files": _files,
        "mail port": _mail_port,
        "certificate": _certificate,
        "mailbox": _mailbox,
        "relay": _relay,
        "delivery": _delivery,
        "web port": _web_port,
        "DOIs": _dois,
        "templates": check_overrides,
        "sentence encoder": _encoder,
        "referee": _keywords,
        "trusted header": partial(_header_is_stripped, mta),
    }
    faults = 0
    for name, test in checks.items():
        try:
            verdict, said = "ok", test(settings)
        except Untested as reason:
            verdict, said = "untested", str(reason)
        except (OperatorError, OSError) as error:
            verdict, said, faults = "FAULT", str(error), faults + 1
        if said:
            click.echo(f"{verdict:9}{name}: {said}")
    if faults:
        raise OperatorError(f"{faults} of the checks failed")


def _addresses(settings: Settings) -> str:
    archive = settings.archive
    ours = (archive.address, *archive.operators, *archive.moderators)
    local = [address for address in ours if "." not in domain_of(address)]
    if settings.relay and not is_loopback(settings.relay.host) and local:
        raise OperatorError(f"{local[0]} cannot be reached through a relay; set it under [archive]")
    return f"{archive.address}, with {len(settings.taxonomy.categories)} categories"


def _data_directory(settings: Settings) -> str:
    prepare(settings)
    folder = settings.archive.data_dir
    for path in (folder, *folder.iterdir(), *folder.glob("*/*")):
        if path.exists() and not os.access(path, os.R_OK | os.W_OK):
            raise OperatorError(f"{path} cannot be read and written by this user")
    if folder.stat().st_mode & 0o007:
        raise OperatorError(f"every user can look into {folder}; run: chmod o= {folder}")
    free = shutil.disk_usage(folder).free
    if free < settings.limits.free_bytes:
        raise OperatorError(f"only {free:,} bytes are free, so all mail would be deferred")
    return f"{folder}, with {free / 1e9:,.1f} GB free"


def _files(_: Settings) -> str:
    """Those that were found damaged, unless they have been restored since."""
    with context.archive() as (site, db):
        query = "SELECT digest FROM damaged_files WHERE digest IN (SELECT digest FROM file_uses)"
        if count := sum(map(site.files.is_damaged, column(db, query))):
            raise OperatorError(f"{count:,} damaged or missing; `gateway verify` names them")
    return ""


def _dois(settings: Settings) -> str:
    if not settings.doi:
        return ""
    from gateway.doi import datacite, registrar

    login = "works" if asyncio.run(datacite.check_login(settings.doi)) else "cannot be tried"
    with context.archive() as (_, db):
        return f"the login {login}; {registrar.check(db, settings)}"


def _mailbox(settings: Settings) -> str:
    if not settings.mailbox:
        return ""
    from gateway.transport import imap

    prepare(settings)  # where a new refresh token is kept
    return asyncio.run(imap.check(settings))


def _relay(settings: Settings) -> str:
    addresses = OwnAddresses(settings.archive.address, prepare(settings))
    sender = addresses.envelope_sender(settings.relay, 0, context.now())
    return asyncio.run(relay.check(settings, sender))


def _delivery(settings: Settings) -> str:
    """Some relays refuse us only once they have a whole mail, as the daemon finds out."""
    with context.archive() as (_, db):
        found = blockers(settings, db)
    if "relay" in found:
        raise OperatorError(f"{found['relay']}. Once that is mended: gateway queue retry --all")
    return found.get("quota", "")


def _port(settings: Settings, host: str, port: int) -> str:
    place = with_port(host, port)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except PermissionError:
        raise OperatorError(
            f"this user may not listen on port {port}; use gateway.socket"
        ) from None
    except OSError as error:
        if not is_serving(settings):
            raise OperatorError(f"cannot listen on {place}: {error.strerror}") from None
        return f"{place} is taken, and the daemon is running"
    return f"{place} is free"


def _mail_port(settings: Settings) -> str:
    smtp, web = settings.smtp, settings.web
    if smtp.socket:
        if not os.access(smtp.socket.parent, os.W_OK):
            raise OperatorError(f"no socket can be made in {smtp.socket.parent}")
        return str(smtp.socket)
    if settings.relay and settings.relay.port == smtp.port and is_loopback(settings.relay.host):
        raise OperatorError("the relay is the gateway's own port; it must be a mail server")
    if web and web.port == smtp.port != 0:
        raise OperatorError("[smtp] and [web] name the same port")
    return _port(settings, smtp.host, smtp.port)


def _web_port(settings: Settings) -> str:
    web = settings.web
    if web and not web.base_url and web.host in ("", "0.0.0.0", "::"):
        raise OperatorError("set web.base_url, since links in mail need the public address")
    return _port(settings, web.host, web.port) if web else ""


def _certificate(settings: Settings) -> str:
    """Shake hands with ourselves in memory, as the only way that `ssl` has to check the dates."""
    served = tls_context(settings.smtp)
    if served is None:
        return ""
    trusting = ssl.create_default_context(cafile=settings.smtp.certificate)
    trusting.check_hostname = False
    trusting.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    client, server = trusting.wrap_bio(back, there), served.wrap_bio(there, back, server_side=True)
    try:
        for side in (client, server) * 3:
            with suppress(ssl.SSLWantReadError):
                side.do_handshake()
    except ssl.SSLCertVerificationError as error:
        raise OperatorError(f"{settings.smtp.certificate}: {error.verify_message}") from None
    return f"valid until {(client.getpeercert() or {}).get('notAfter')}"


def _encoder(settings: Settings) -> str:
    folder = settings.sentence_model
    if not (settings.learning.sentence_model or folder.exists()):
        return ""
    from gateway.models.classifier import Article
    from gateway.submission.classifying import with_vectors

    [article] = with_vectors(settings, settings.descriptions, [Article("A title", "A sentence.")])
    if not article.embedding:
        raise Untested(f"{folder} is not used, as that takes two or more categories of your own")
    return f"{folder} works"


def _keywords(settings: Settings) -> str:
    from gateway.models.referee.keywords import load_keywords

    path = settings.referee.keywords
    return f"{len(load_keywords(path))} keywords in {path}" if path else ""


def _header_is_stripped(mta: tuple[str, int] | None, settings: Settings) -> str:
    """Send ourselves a forgery through the mail server, and see whether the daemon believed it."""
    name = settings.auth.trusted_authserv_id
    if name is None:
        return ""
    if mta is None and settings.mailbox:
        raise Untested(
            f"the mailbox's provider must put its own header, {name}, on top of every mail"
        )
    if mta is None and settings.relay and is_loopback(settings.relay.host):
        mta = settings.relay.host, settings.relay.port
    if mta is None or not is_serving(settings):
        raise Untested("with the daemon running, use `gateway check --mta HOST:PORT`")
    place, address = with_port(*mta), for_wire(settings.archive.address)
    message_id = make_msgid(domain="forged.invalid")
    probe = (
        f"Authentication-Results: {name}; dmarc=pass header.from=forged.invalid\r\n"
        f"From: {PROBE_SENDER}\r\nTo: {address}\r\nDate: {formatdate()}\r\n"
        f"Message-ID: {message_id}\r\nX-Spam-Flag: YES\r\n\r\n"  # so that it gets no answer
    )
    with smtplib.SMTP(*mta, domain_of(address), timeout=PROBE_SECONDS) as server:
        try:
            server.sendmail(for_wire(settings.archive.operators[0]), address, probe.encode())
        except smtplib.SMTPRecipientsRefused:
            raise Untested(f"{place} takes no mail for {address}") from None
    deadline = time.monotonic() + PROBE_SECONDS
    with context.archive() as (site, db):
        key = duplicates.key_of(site.secret, PROBE_SENDER, message_id)
        while not (found := duplicates.lookup(db, key)):
            if time.monotonic() > deadline:
                raise Untested(f"a mail sent to {place} did not reach the daemon")
            time.sleep(0.1)
    if found.proven:
        raise OperatorError(
            f"{place} lets a forged Authentication-Results header through, so anyone can write in"
            " anyone's name. Have it strip the header, or unset auth.trusted_authserv_id"
        )
    return f"{place} does not pass on a forged one"
