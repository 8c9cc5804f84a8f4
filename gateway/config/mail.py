"""Settings of the way that mail comes in and goes out."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from gateway.config.section import MB, Section, key
from gateway.config.values import DnsServer, Host, ListenHost, Location, Network, Port, is_loopback

Tls = Literal["auto", "starttls", "implicit"]
Login = Literal["password", "xoauth2"]


class Smtp(Section):
    """Where mail comes in. A socket from systemd takes the place of host and port."""

    title = "smtp"
    host: ListenHost = key("127.0.0.1", "The address to listen on.")
    port: Port = key(8025, "The port to listen on.")
    protocol: Literal["smtp", "lmtp"] = key("smtp", '"smtp", or "lmtp" behind a mail server.')
    socket: Location | None = key(None, "A Unix socket to listen on instead.", "lmtp.sock")
    hostname: str | None = key(None, "The name in the greeting. Unset: the archive's domain.", "mx")
    certificate: Location | None = key(None, "A PEM chain, which turns on STARTTLS.", "chain.pem")
    private_key: Location | None = key(None, "Its key, if in another file.", "key.pem")


class Relay(Section):
    """Where mail goes out. Without this section, it is written to the Maildir DATA_DIR/sent."""

    title = "relay"
    host: Host = key("127.0.0.1", "The relay, which looks up MX records and signs with DKIM.")
    port: Port = key(25, "Its port.")
    tls: Tls = key(
        "auto", '"starttls" or "implicit". "auto": implicit on port 465, none on loopback.'
    )
    ca_file: Location | None = key(None, "Authorities to trust, if not the system's.", "ca.pem")
    username: str | None = key(None, "The login, if one is needed.", "archive")
    password_file: Location | None = key(
        None, "Holds the password. Unset: the systemd credential relay-password.", "password"
    )
    login: Login = key("password", '"password", or "xoauth2" with [oauth].')
    sender: Literal["tagged", "fixed"] = key(
        "tagged", 'The envelope sender. "fixed": archive.address, for a relay that takes no other.'
    )
    connections: PositiveInt = key(4, "Connections to keep open at most.")
    per_second: PositiveFloat | None = key(None, "Mails a second at most.", 14)
    per_day: PositiveInt | None = key(
        None, "Mails in any 24 hours at most. Mailings leave a fifth of them to replies.", 2000
    )


class Mailbox(Section):
    """An ordinary mailbox, whose mail is fetched by IMAP. Without this section, none is."""

    title = "mailbox"
    host: Host = key("127.0.0.1", "The IMAP server.", "imap.example.org")
    port: Port = key(993, "Its port.")
    tls: Tls = key(
        "auto", '"starttls" or "implicit". "auto": implicit on port 993, none on loopback.'
    )
    ca_file: Location | None = key(None, "Authorities to trust, if not the system's.", "ca.pem")
    username: str | None = key(None, "The login. Unset: archive.address.", "archive")
    password_file: Location | None = key(
        None, "Holds the password. Unset: the systemd credential mailbox-password.", "password"
    )
    login: Login = key("password", '"password", or "xoauth2" with [oauth].')
    folder: str = key("INBOX", "The folder that new mail arrives in.")


class OAuth(Section):
    """Where the tokens come from, if the mailbox or the relay has login = "xoauth2"."""

    title = "oauth"
    token_url: str = key("", "The provider's token endpoint.", "https://example.org/oauth2/token")
    client_id: str = key("", "Of the application that you registered there.", "1234-abcd")
    client_secret_file: Location | None = key(None, "Holds its secret, if any.", "client-secret")
    refresh_token_file: Location = key("refresh-token", "Holds the mailbox's refresh token.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        url = urlsplit(self.token_url)
        if url.scheme != "https" and not (url.scheme == "http" and is_loopback(url.hostname or "")):
            raise ValueError("token_url must begin with https://")
        if not self.client_id:
            raise ValueError("client_id is needed")
        return self


class Auth(Section):
    """Whose From is believed without a confirmation."""

    title = "auth"
    verify_dkim: bool = key(True, "Check DKIM signatures: the only cause of DNS look-ups.")
    trusted_authserv_id: str | None = key(
        None, "Believe Authentication-Results headers under this name.", "mx.example.org"
    )
    trusted_peers: list[Network] = key(
        ["127.0.0.0/8", "::1"], "Your own mail servers: believed, and exempt from limits per peer."
    )
    resolver: DnsServer | None = key(None, "A DNS server, if not the system's.", "127.0.0.1:53")


class Limits(Section):
    """What one sender, or all strangers together, may cost."""

    title = "limits"
    replies_per_day: PositiveInt = key(
        200, "To one proven address. Other allowances and the loop guards scale with it."
    )
    message_bytes: PositiveInt = key(75 * MB, "The largest mail taken: room for a 50 MB paper.")
    reply_bytes: Annotated[int, Field(ge=20_000)] = key(
        10 * MB, "The largest mail sent. Larger papers go as links, or in parts."
    )
    unconfirmed_bytes: PositiveInt = key(1000 * MB, "Disk for all unconfirmed submissions.")
    connections: PositiveInt = key(200, "Incoming connections at once.")
    connections_per_peer: PositiveInt = key(10, "Those from one untrusted peer.")
    messages_per_minute: PositiveInt = key(120, "From one untrusted peer.")
    free_bytes: PositiveInt = key(200 * MB, "Mail is deferred while less disk than this is free.")
