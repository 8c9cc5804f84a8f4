"""Fetching from another repository over HTTP."""

import ipaddress
import socket
import time
from http.client import HTTPException
from urllib import request
from urllib.error import HTTPError
from urllib.parse import quote, urljoin, urlsplit

from lxml import etree, html

from gateway.documents.pdf import has_signature

TIMEOUT = 120  # seconds without a byte
LARGEST = 200_000_000
ATTEMPTS = 5
LONGEST_WAIT = 600
MOST_LINKS = 4  # that are tried for one paper's PDF


class DownloadError(Exception):
    pass


class _PublicOnly(request.BaseHandler):
    """Links in another's records must not lead to this machine or its private network."""

    handler_order = 50  # before a proxy is chosen

    def __init__(self, trusted: str | None) -> None:
        self._trusted = trusted

    def http_request(self, wanted: request.Request) -> request.Request:
        host = urlsplit(wanted.full_url).hostname
        if host != self._trusted:
            addresses = (found[4][0] for found in socket.getaddrinfo(host, None))
            if not all(ipaddress.ip_address(address).is_global for address in addresses):
                raise DownloadError(f"{wanted.full_url}: {host} is not a public address")
        return wanted

    https_request = http_request


class Client:
    """It may reach the host of `endpoint`, which the operator named, and any public host."""

    def __init__(self, endpoint: str) -> None:
        self._opener = request.OpenerDirector()  # the default one also opens file: and ftp:
        self._opener.addheaders = [("User-Agent", "preprint-gateway (OAI-PMH harvester)")]
        for handler in (
            _PublicOnly(urlsplit(endpoint).hostname),
            request.ProxyHandler(),
            request.HTTPHandler(),
            request.HTTPSHandler(),
            request.HTTPRedirectHandler(),
            request.HTTPDefaultErrorHandler(),
            request.HTTPErrorProcessor(),
            request.UnknownHandler(),
        ):
            self._opener.add_handler(handler)

    def get(self, url: str) -> tuple[bytes, str]:
        """The body, and its address after redirects. It waits when a busy server asks it to."""
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return self._get(quote(url, safe="%/:?&=#+,;@!$'()*[]~"))
            except HTTPError as error:
                error.close()
                if error.code not in (429, 503) or attempt == ATTEMPTS:
                    raise DownloadError(f"{url}: {error}") from None
                wait = error.headers.get("Retry-After", "")
                time.sleep(min(int(wait) if wait.isdecimal() else 2**attempt, LONGEST_WAIT))
            except (OSError, HTTPException, ValueError) as error:
                raise DownloadError(f"{url}: {getattr(error, 'reason', error)}") from None
        raise AssertionError

    def _get(self, url: str) -> tuple[bytes, str]:
        with self._opener.open(url, timeout=TIMEOUT) as response:
            body = response.read(LARGEST + 1)
            if len(body) > LARGEST:
                raise ValueError(f"it is larger than {LARGEST:,} bytes")
            if response.length:
                raise ValueError("the connection was lost")
            return body, response.url

    def pdf(self, links: tuple[str, ...]) -> bytes:
        """The PDF at one of the links, or that a page there names for Google Scholar."""
        reason = "no link leads to one" if links else "its record has no link"
        for link in links[:MOST_LINKS]:
            try:
                body, url = self.get(link)
                if not has_signature(body) and (named := _named_pdf(body)):
                    body, _ = self.get(urljoin(url, named))
                if has_signature(body):
                    return body
            except DownloadError as error:
                reason = str(error)
        raise DownloadError(reason)


def _named_pdf(page: bytes) -> str:
    tags = '//meta[@name="citation_pdf_url" or @name="bepress_citation_pdf_url"]/@content'
    try:
        return str(html.fromstring(page).xpath(f"string({tags})"))
    except etree.ParserError:
        return ""
