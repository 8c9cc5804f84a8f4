"""Decide whether a mail really comes from the address in its From."""

import re
from collections.abc import Awaitable, Callable
from enum import IntEnum
from pathlib import Path

from gateway.addresses import domain_of, plus_tag
from gateway.config import DAY, Settings
from gateway.message import dkim_signatures, mime
from gateway.message.dkim_signatures import Signature
from gateway.message.header_values import clauses, without_asides
from gateway.message.parsing import Message

MAX_AGE = 3 * DAY  # a mail must be remembered for MAX_AGE + MAX_LEAD
MAX_LEAD = DAY

Resolve = Callable[[str], Awaitable[bytes | None]]  # a name's TXT record

_DMARC = re.compile(r"\s*dmarc\s*=\s*(\w+)")
_FROM_DOMAIN = re.compile(r"\sheader\.from\s*=\s*(\S+)")
# OpenDMARC writes "(p=none dis=none)", Rspamd "(policy=none)", Gmail "(p=none sp=none dis=none)",
# Microsoft "action=none", and others "policy.dmarc=none" or "policy.published-domain-policy=none".
_POLICY = re.compile(
    r'[\s(,](?:s?p|policy(?:\.dmarc|\.published-domain-policy)?)="?(none|quarantine|reject)\b'
)
_DISPOSITION = re.compile(r"[\s(,](?:dis|action)=(?:quarantine|o?reject)\b")


class Trust(IntEnum):
    """How far a sender is believed. The numbers are stored."""

    SUSPECT = 0  # unproven, and marked as spam or a forgery by its domain's DMARC policy
    UNPROVEN = 1
    PROVEN = 2
    CONFIRMED = 3  # and has said yes to this very command
    OPERATOR = 4  # in the shell


async def prove(
    message: Message,
    root: mime.Part,  # as parsed from the first MAX_HEAD bytes
    raw: bytes | Path,
    *,
    trusted_peer: bool,
    settings: Settings,
    now: int,
    resolve: Resolve | None = None,
    address: str = "",  # that the mail must name, if not the archive's
) -> Trust:
    """Check all but that the mail is no replay, which the caller knows."""
    domain, address = domain_of(message.sender), address or settings.archive.address
    verdict = Trust.UNPROVEN
    if trusted_peer and (server := settings.auth.trusted_authserv_id):
        verdict = _reported(message.authentication_results, server, domain)
    if verdict is Trust.SUSPECT:
        return verdict
    fresh = _meant_for_us_now(message, address, now)
    if fresh and await _is_vouched_for(
        message, root, raw, verdict is Trust.PROVEN, address, settings, resolve
    ):
        return Trust.PROVEN
    return Trust.SUSPECT if message.spam else Trust.UNPROVEN


def _meant_for_us_now(message: Message, address: str, now: int) -> bool:
    return (
        message.one_from
        and not message.doubled_headers
        and message.date is not None
        and now - MAX_AGE <= message.date <= now + MAX_LEAD
        and any(plus_tag(to, address) is not None for to in message.recipients)
    )


async def _is_vouched_for(
    message: Message,
    root: mime.Part,
    raw: bytes | Path,
    passed: bool,
    address: str,
    settings: Settings,
    resolve: Resolve | None,
) -> bool:
    """By the trusted server, if it has `passed` the mail, or else by a signature."""
    verify = settings.auth.verify_dkim and message.dkim_signed
    if not (passed or verify):
        return False
    domain = domain_of(message.sender)
    if not dkim_signatures.is_read_whole(root):
        return False
    signatures = dkim_signatures.read(root)
    if passed and message.message_id:
        # The server does not say which signature it believed, so each must be good enough.
        aligned = [signature for signature in signatures if signature.may_pass_dmarc(domain)]
        if all([await _leaves_nothing_open(raw, root, each, address) for each in aligned]):
            return True
    fit = [
        signature
        for signature in signatures
        if signature.is_by(domain)
        and signature.covers_request()
        and signature.covers_recipient(address)
    ]
    if not (verify and fit):
        return False
    from gateway.message import dkim_check  # dkimpy and dnspython take 0.1 s to load

    return await dkim_check.any_valid(
        raw, root, fit, resolve or dkim_check.dns(settings.auth.resolver)
    )


async def _leaves_nothing_open(
    raw: bytes | Path, root: mime.Part, signature: Signature, address: str
) -> bool:
    """Microsoft signs no To at all. Its users are believed, and `pipeline` guards their replies."""
    if not signature.covers_request():
        return False
    if "to" in signature.names and not signature.covers_recipient(address):
        return False
    if "l" not in signature.tags:
        return True
    from gateway.message import dkim_check

    return await dkim_check.covers_body(raw, root, signature)


def _reported(header: str, server: str, domain: str) -> Trust:
    """What the trusted server says of DMARC (RFC 8601 section 2.2)."""
    # Comments and quoted strings may hold the sender's words; only a quoted domain is read.
    header = header.lower().replace(f'header.from="{domain}"', f"header.from={domain}")
    author, *results = clauses(header)
    if without_asides(author).split()[:1] != [server.lower()]:
        return Trust.UNPROVEN
    verdicts = [(found[1], r) for r in results if (found := _DMARC.match(without_asides(r)))]
    if any(verdict == "fail" and _is_enforced(result) for verdict, result in verdicts):
        return Trust.SUSPECT
    if len(verdicts) == 1 and verdicts[0][0] == "pass":
        checked = _FROM_DOMAIN.findall(without_asides(verdicts[0][1]))
        if [domain_of(name) for name in checked] == [domain]:
            return Trust.PROVEN
    return Trust.UNPROVEN


def _is_enforced(result: str) -> bool:
    """Whether the domain asks for quarantine or rejection. Where that is not said, it does not."""
    policies = set(_POLICY.findall(result))
    return bool(_DISPOSITION.search(result) or (policies and "none" not in policies))
