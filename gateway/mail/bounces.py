"""Judge what a bounce, or a relay's refusal, says about the address."""

import re
from contextlib import suppress
from enum import Enum

from gateway.errors import Problem
from gateway.mail import mime

_MAX_NOTICE = 20_000  # characters read of a notice


class Outcome(Enum):
    DEAD = "dead"
    TOO_LARGE = "too large"
    COMPLAINT = "complaint"
    OTHER = "other"  # policy, quota, delay, automatic reply, success


# Patterns see lower-cased text on one line, with each address replaced by "@".
_WHO = r"(?:user(?: ?name|id)?|recipients?|mailbox|address(?:ee)?|account|alias|local.part)"
_NO_USER = re.compile(
    rf"(?:unknown|invalid|no such|no valid|non-?existent|unroute?able|bad) (?:\S+ ){{0,2}}{_WHO}"
    rf"|(?:{_WHO}|@) (?:\S+ ){{0,5}}(?:unknown|not (?:found|known|listed|exist)|doesn't exist"
    r"|no longer (?:on|valid|exist|available|in use)|has moved|couldn't be found)"
    r"|no mailbox|doesn't have an? \S+ account|recipnotfound|recipientnotfound"
)
_NO_DOMAIN = re.compile(
    r"(?:unknown|invalid|illegal|no such|unroute?able) (?:mail )?(?:host|domain)|nxdomain"
    r"|(?:host|domain)(?: \S+){0,2} (?:unknown|not found|does not exist|is not reachable)"
    r"|couldn't find (?:any host|a mail exchanger)|no mx|null ?mx"
    r"|(?:does not|doesn't) (?:accept|receive) (?:e-?)?mail(?! from)"
)
_TOO_LARGE = re.compile(
    r"(?:message|mail)(?: \S+){0,2} too (?:large|big)|(?:message|mail) (?:size|length) (?:\S+ )?exceed"
    r"|exceeds? (?:\S+ ){0,4}size"
)
_FULL = re.compile(r"quota|(?:box|folder) (?:is )?full|mailbox size|storage")
# The same words are used of the sender's address and host.
_ABOUT_US = re.compile(
    r"(?:after|to|our|>>>) mail from|(?:sender|from)(?: address| domain)? (?:rejected|verif|unknown)"
    r"|domain of sender|(?:unknown|invalid) sender|client host|helo command|reverse|\bptr\b"
    r"|\bspf\b|dmarc|blacklist|blocklist|\bspam\b"
)
_DELAY = re.compile(
    r"action: (?:delayed|deliver|relayed|expanded)|warning (?:message )?only|only a warning"
    r"|(?:has been|is) delayed|will (?:be retried|retry|keep trying|continue)"
)
_AFTER_DATA = re.compile(r"(?:>>>|end of|command:?|after|to) data\b")
_AT_RCPT = re.compile(r"\brcpt\b")
_STATUS = re.compile(r"(?<![\w.])([245])\.([0-7])\.(\d{1,3})(?!\.?\d)")  # RFC 3463
_DEAD = {"5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10"}
_VAGUE = re.compile(r"5\.(?:[0-5]\.0|1\.\d{3}|3\.\d|4\.[14]|5\.\d)")
_COPY = re.compile(
    r"^(?:received|return-path|dkim-signature):|(?:copy of (?:the|your) (?:original )?message"
    r"|original message follows|message headers follow)",
    re.M,
)
_FEEDBACK = re.compile(r"feedback-type: ?([\w-]+)")


def judge(raw: bytes) -> Outcome:
    """What an automatic mail reports. The returned original is not read."""
    root = mime.parse(raw)
    notice, report, complaint = "", "", False
    with suppress(Problem):
        for part in mime.leaves(root):
            # Microsoft's complaints are the mail itself, with this header added.
            complaint = complaint or "x-hmxmroriginalrecipient" in part.headers
            if part.enclosed or len(notice) + len(report) > _MAX_NOTICE:
                continue
            if part.kind.endswith(("delivery-status", "feedback-report")):
                report += part.text()[:_MAX_NOTICE].lower()
            elif part.kind == "text/plain":
                notice += _COPY.split(part.text()[:_MAX_NOTICE].lower(), 1)[0] + "\n"
    if feedback := _FEEDBACK.search(report):  # RFC 5965
        complaint = feedback[1] not in ("auth-failure", "not-spam")
        return Outcome.COMPLAINT if complaint else Outcome.OTHER
    if complaint and not report:
        return Outcome.COMPLAINT
    # An absent reader's "my address is no longer valid" is not a server's word.
    if not report and "x-autoreply" in root.headers:
        return Outcome.OTHER
    return _judge(_plain(report), _plain(notice))


def judge_reply(code: int, text: str) -> Outcome:
    """What a relay's refusal of a mail means."""
    return _judge(_plain(text[:_MAX_NOTICE].lower()), "") if code >= 500 else Outcome.OTHER


def _plain(text: str) -> str:
    return " ".join("@" if "@" in word or "://" in word else word[:80] for word in text.split())


def _judge(report: str, notice: str) -> Outcome:
    """Status codes decide where they are specific, and otherwise the words do."""
    whole = f"{report} {notice}"
    statuses = [found[0] for found in _STATUS.finditer(whole) if found[1] != "2"]
    status = next((s for s in statuses if not s.endswith(".0.0")), statuses[0] if statuses else "")
    # Beside a server's own diagnosis, the prose for people lists every possible cause.
    words = report if "diagnostic-code:" in report else whole
    if _DELAY.search(words) and "action: failed" not in report:
        return Outcome.OTHER
    if _FULL.search(words) or status == "5.2.2":
        return Outcome.OTHER
    if status in ("5.2.3", "5.3.4") or _TOO_LARGE.search(words):
        return Outcome.TOO_LARGE if not status.startswith("4") else Outcome.OTHER
    if _ABOUT_US.search(words):
        return Outcome.OTHER
    if status in _DEAD:
        return Outcome.DEAD
    if status.startswith("5.2."):  # the class for mailboxes that exist; filters deny that they do
        dead = _NO_USER.search(words) and _AT_RCPT.search(whole)
    elif not status or _VAGUE.fullmatch(status):
        accepted = _AFTER_DATA.search(whole) and not _AT_RCPT.search(whole)
        dead = _NO_DOMAIN.search(words) or (not accepted and _NO_USER.search(words))
    else:
        dead = None
    return Outcome.DEAD if dead else Outcome.OTHER
