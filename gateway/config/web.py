"""Settings of the web pages."""

import re
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from gateway.config.section import Section, key
from gateway.config.values import Network, Port, matching

PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
_Url = Annotated[str, matching(r"https?://\S+", 'write it in full, such as "https://example.org"')]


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
    host: str = key("127.0.0.1", "The address to listen on.")
    port: Port = key(8080, "The port to listen on.")
    base_url: _Url | None = key(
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
        return (self.base_url or f"http://{self.host}:{self.port}").rstrip("/")
