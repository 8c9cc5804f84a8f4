"""Decide whether a mail really comes from the address in its From."""

import re
from collections.abc import Awaitable, Callable
from enum import IntEnum
from pathlib import Path

from gateway.addresses import plus_tag
from gateway.config import DAY, Settings
from gateway.message.header_values import clauses, without_asides
from gateway.message.parsing import Message

MAX_AGE = 3 * DAY  # Message-IDs must be remembered for MAX_AGE + MAX_LEAD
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
    raw: bytes | Path,
    *,
    trusted_peer: bool,
    settings: Settings,
    now: int,
    resolve: Resolve | None = None,
) -> Trust:
    """Check all but that the Message-ID is unseen, which the caller knows."""
    domain = message.sender.rpartition("@")[2]
    verdict = Trust.UNPROVEN
    if trusted_peer and (server := settings.auth.trusted_authserv_id):
        verdict = _reported(message.authentication_results, server, domain)
    if verdict is Trust.SUSPECT:
        return verdict
    if _meant_for_us_now(message, settings.archive.address, now):
        if verdict is Trust.PROVEN:
            return verdict
        if settings.auth.verify_dkim and message.dkim_signed:
            from gateway.message import dkim_check  # dkimpy and dnspython take 0.1 s to load

            resolve = resolve or dkim_check.dns(settings.auth.resolver)
            if await dkim_check.vouch(raw, domain, resolve):
                return Trust.PROVEN
    return Trust.SUSPECT if message.spam else Trust.UNPROVEN


def _meant_for_us_now(message: Message, address: str, now: int) -> bool:
    return (
        message.one_from
        and not message.doubled_headers
        and bool(message.message_id)
        and message.date is not None
        and now - MAX_AGE <= message.date <= now + MAX_LEAD
        and any(plus_tag(to, address) is not None for to in message.recipients)
    )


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
        if [name.rpartition("@")[2] for name in checked] == [domain]:
            return Trust.PROVEN
    return Trust.UNPROVEN


def _is_enforced(result: str) -> bool:
    """Whether the domain asks for quarantine or rejection. Where that is not said, it does not."""
    policies = set(_POLICY.findall(result))
    return bool(_DISPOSITION.search(result) or (policies and "none" not in policies))
