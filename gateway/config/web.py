"""Settings of the web pages."""

import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from gateway.config.section import Section, key
from gateway.config.values import ListenHost, Network, Port, with_port

PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


def _base_url(text: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(text)
        if re.fullmatch(r"https?://[^\s?#]+", text) and parts.hostname and parts.port != 0:
            return text
    raise ValueError('write it in full, with no ? or #, such as "https://example.org"')


def _redirect(rule: list[str]) -> list[str]:
    if len(rule) != 2 or not rule[0].startswith("/") or not re.match(r"/(?:\w|$)", rule[1]):
        raise ValueError('write two paths without a host, such as ["/papers/{id}", "/abs/{id}"]')
    old, new = map(PLACEHOLDER.findall, rule)
    if re.search("[{}]", PLACEHOLDER.sub("", "".join(rule))):
        raise ValueError("a placeholder is a word in lower case, such as {id}")
    if len(old) > min(3, len(set(old))):
        raise ValueError(f"{rule[0]!r} may have three placeholders at most, each once")
    if unknown := set(new) - set(old):
        raise ValueError(f"{rule[0]!r} has no {{{min(unknown)}}}")
    return rule


def is_public(url: str) -> bool:
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        return ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith((".localhost", ".local", ".internal"))


class Web(Section):
    """Read-only pages. Without this section, no HTTP port is opened."""

    title = "web"
    host: ListenHost = key("127.0.0.1", "The address to listen on.")
    port: Port = key(8080, "The port to listen on.")
    base_url: Annotated[str, AfterValidator(_base_url)] | None = key(
        None, "The public address of the pages. Unset: http://HOST:PORT.", "https://example.org"
    )
    trusted_proxies: list[Network] = key(
        [], "Proxies whose X-Forwarded-For is believed.", ["127.0.0.1"]
    )
    redirects: list[Annotated[list[str], AfterValidator(_redirect)]] = key(
        [],
        "Addresses of a former site, each with the page here that it leads to.",
        [["/papers/{id}.pdf", "/pdf/{id}"], ["/view.php?paper={id}", "/abs/{id}"]],
    )

    @property
    def url(self) -> str:
        own = with_port(self.host or "0.0.0.0", self.port)
        return (self.base_url or f"http://{own}").rstrip("/")
