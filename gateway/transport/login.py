"""What connections to the relay and to the mailbox share: TLS, and passwords."""

import os
import ssl
from functools import cache
from pathlib import Path

from gateway.config.mail import Mailbox, Relay
from gateway.config.values import is_loopback
from gateway.errors import OperatorError

Server = Relay | Mailbox


def tls_of(server: Server) -> tuple[ssl.SSLContext | None, bool]:
    """What to verify the server by, unless no TLS is needed; and whether TLS comes first."""
    implicit = server.tls == "implicit" or (server.tls == "auto" and server.port in (465, 993))
    secure = implicit or server.tls == "starttls" or not is_loopback(server.host)
    return (_trust(server.ca_file, server.title) if secure else None), implicit


@cache
def _trust(ca_file: Path | None, section: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise OperatorError(f"{section}.ca_file: {ca_file}: {error}") from None


def password_of(server: Server) -> str:
    credentials, name = os.environ.get("CREDENTIALS_DIRECTORY"), f"{server.title}-password"
    path = server.password_file or (Path(credentials, name) if credentials else None)
    if path is None:
        raise OperatorError(f"set {server.title}.password_file, or the systemd credential {name}")
    return read_secret(path, "password")


def read_secret(path: Path, what: str) -> str:
    """Read afresh for each connection, so that a corrected file needs no restart."""
    try:
        secret = path.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise OperatorError(f"{path} is not UTF-8; save the file as UTF-8") from None
    except OSError as error:
        raise OperatorError(f"{path} should hold the {what}: {error.strerror}") from None
    if not secret or not secret.isprintable():
        raise OperatorError(f"{path} should hold the {what} alone, on one line")
    return secret
