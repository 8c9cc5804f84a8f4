"""The kinds of value that settings take, each with its check and its error message."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from gateway.addresses import is_address


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def with_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _address(text: str) -> str:
    if not is_address(text.strip()):
        raise ValueError(f"{text!r} is not one plain address, such as name@example.org")
    return text.strip().lower()


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    try:
        return Path(info.context or ".").absolute() / path.expanduser()
    except RuntimeError:
        raise ValueError(f"{path.parts[0]} is no user's home folder") from None


def _clock_time(value: object) -> str:
    found = re.fullmatch(r"((?:[01]?\d|2[0-3]):[0-5]\d)(?::00)?", str(value))
    if not found:
        raise ValueError('write a time of day on the 24-hour clock, such as "20:00"')
    return found[1]


def _weekday(value: object) -> str:
    day = str(value).strip().lower()
    if not re.fullmatch(r"(mon|tues?|wed(s|nes)?|thu(rs?)?|fri|sat(ur)?|sun)(days?)?\.?", day):
        raise ValueError('write each day by itself, such as ["mon", "tue"]')
    return day[:3]


def _dns_server(text: str) -> str:
    found = re.fullmatch(r"([\d.]+|\[[\da-fA-F:]+\]):(\d+)", text)
    if not found or not ip_network(found[1].strip("[]")) or int(found[2]) > 65535:
        raise ValueError('write an IP address and a port, such as "127.0.0.1:53"')
    return text


def _url_pattern(text: str) -> str:
    if not text.startswith("/") or text.count("{id}") != 1:
        raise ValueError(f'{text!r} is not a path with one {{id}} in it, such as "/pdf/{{id}}"')
    return text


def matching(pattern: str, advice: str) -> AfterValidator:
    """Spaces around the value are dropped."""

    def checked(text: str) -> str:
        if not re.fullmatch(pattern, text.strip()):
            raise ValueError(advice)
        return text.strip()

    return AfterValidator(checked)


_HOST = r"[\w.-]+|[\da-fA-F]*:[\da-fA-F]*:[\w:.%]*"
Host = Annotated[
    str, matching(_HOST, 'write only a name, such as "mail.example.org"; the port has its own key')
]
ListenHost = Annotated[  # empty for all of the machine's addresses
    str, matching(f"{_HOST}|", 'write only an address, such as "::1"; the port has its own key')
]
Name = Annotated[
    str, matching(r"(?s).+", "this cannot be empty"), AfterValidator(lambda t: " ".join(t.split()))
]
DnsServer = Annotated[str, AfterValidator(_dns_server)]
UrlPattern = Annotated[str, AfterValidator(_url_pattern)]
Address = Annotated[str, AfterValidator(_address)]
Domain = Annotated[
    str,
    matching(r"[^\s,;:/]*", 'write each domain by itself, such as ["example.org", "example.edu"]'),
    AfterValidator(lambda text: text.lstrip("*@.").lower()),
]
Location = Annotated[Path, AfterValidator(_beside_config)]
Network = Annotated[IPv4Network | IPv6Network, BeforeValidator(lambda n: ip_network(n, False))]
Port = Annotated[int, Field(ge=0, le=65535)]
ClockTime = Annotated[str, BeforeValidator(_clock_time)]
Weekday = Annotated[str, BeforeValidator(_weekday)]
Code = Annotated[
    str,
    matching(
        r"[A-Za-z][A-Za-z0-9-]*(\.[A-Za-z0-9-]+)?",
        'write a code of unaccented letters, digits and hyphens, such as "sea-ice" or "geo.ice"',
    ),
]
