"""The kinds of value that settings take, each with its check and its words for a fault."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from gateway.addresses import is_address


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _address(text: str) -> str:
    if not is_address(text.strip()):
        raise ValueError(f"{text!r} is not one plain address, such as name@example.org")
    return text.strip().lower()


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or ".").absolute() / path.expanduser()


def _clock_time(value: object) -> str:
    found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::00)?", str(value))
    if not found:
        raise ValueError('write a time of day on the 24-hour clock, such as "20:00"')
    return found[0]


def _dns_server(text: str) -> str:
    found = re.fullmatch(r"([\d.]+|\[[\da-fA-F:]+\]):(\d+)", text)
    if not found or not ip_network(found[1].strip("[]")) or int(found[2]) > 65535:
        raise ValueError('write an IP address and a port, such as "127.0.0.1:53"')
    return text


def _url_pattern(text: str) -> str:
    if not text.startswith("/") or text.count("{id}") != 1:
        raise ValueError(f'{text!r} is not a path with one {{id}} in it, such as "/pdf/{{id}}"')
    return text


def _host(text: str) -> str:
    host = text.strip()
    if not re.fullmatch(r"[\w.-]+|[\da-fA-F]*:[\da-fA-F]*:[\w:.%]*", host):
        raise ValueError('write only a name, such as "mail.example.org"; the port has its own key')
    return host


def matching(pattern: str, advice: str) -> AfterValidator:
    def checked(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(checked)


Host = Annotated[str, AfterValidator(_host)]
Name = Annotated[str, matching(r"(?s).*\S.*", "this cannot be empty")]
DnsServer = Annotated[str, AfterValidator(_dns_server)]
UrlPattern = Annotated[str, AfterValidator(_url_pattern)]
Address = Annotated[str, AfterValidator(_address)]
Domain = Annotated[str, AfterValidator(lambda text: text.strip().lstrip("*@.").lower())]
Location = Annotated[Path, AfterValidator(_beside_config)]
Network = Annotated[IPv4Network | IPv6Network, BeforeValidator(lambda n: ip_network(n, False))]
Port = Annotated[int, Field(ge=0, le=65535)]
ClockTime = Annotated[str, BeforeValidator(_clock_time)]
Weekday = Annotated[
    Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"],
    BeforeValidator(lambda day: str(day)[:3].lower()),
]
Code = Annotated[
    str,
    matching(
        r"[A-Za-z][A-Za-z0-9-]*(\.[A-Za-z0-9-]+)?",
        'write a code of unaccented letters, digits and hyphens, such as "sea-ice" or "geo.ice"',
    ),
]
