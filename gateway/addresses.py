"""The grammar of a mail address (RFC 5321, 4.1.2; RFC 6531)."""

import re
import unicodedata
from contextlib import suppress

_WIDE = "\xa1-\U0010ffff"
_ATOM = rf"a-z0-9!#$%&'*+/=?^_`{{|}}~{_WIDE}\-"
_DOMAIN = rf"[a-z0-9{_WIDE}][a-z0-9_.{_WIDE}-]{{0,188}}(?<!\.)"
_DOT_STRING = re.compile(rf"[{_ATOM}]+(?:\.[{_ATOM}]+)*", re.I | re.A)

ADDRESS = re.compile(rf"[.{_ATOM}]{{1,64}}@{_DOMAIN}", re.I | re.A)


def is_address(text: str) -> bool:
    """Whether it is one plain address, which no mail program takes for an option or decodes."""
    return (
        ADDRESS.fullmatch(text) is not None
        and not text.startswith("-")
        and "=?" not in text
        and "\ufffd" not in text
        and text.isprintable()
        and unicodedata.is_normalized("NFC", text)
    )


def for_wire(address: str) -> str:
    """An address as SMTP and headers need it: in ASCII, unless its local part is not."""
    if not (ADDRESS.fullmatch(address) and address.isprintable()):
        raise ValueError(f"{address!r} is not an address")
    local, _, domain = address.rpartition("@")
    if not domain.isascii():
        import idna  # Python's own codec would send mail for faß.de to fass.de

        with suppress(UnicodeError):  # the relay will refuse it, and say why
            domain = idna.encode(domain, uts46=True).decode()
    return f"{local}@{domain}" if _DOT_STRING.fullmatch(local) else f'"{local}"@{domain}'


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]


def plus_tag(address: str, base: str) -> str | None:
    """TAG if `address` is `base` with "+TAG" before its @, "" if it is `base`, else None."""
    local, _, domain = address.rpartition("@")
    own, _, own_domain = base.rpartition("@")
    same_domain = domain.lower() == own_domain or domain.lower() == domain_of(for_wire(base))
    return (
        local[len(own) + 1 :] if same_domain and f"{local}+".lower().startswith(f"{own}+") else None
    )


def mailbox_of(address: str) -> str:
    """An address without its plus-tag. Limits count by this, since tags cost nothing."""
    local, at, domain = address.rpartition("@")
    return f"{local.partition('+')[0]}{at}{domain}"
