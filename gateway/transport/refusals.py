"""Whom a relay's refusal is about: one mail, or all that we send."""

import re
from enum import Enum, auto
from typing import Literal

from gateway.message.bounces import BounceKind, judge_reply

Step = Literal["MAIL", "RCPT", "DATA"]


class Cause(Enum):
    MAIL = auto()  # this mail, or its recipient
    US = auto()  # our account, login, sender or quota
    RATE = auto()  # we send too fast
    UNCLEAR = auto()  # what happens to other mail will tell


_ADDRESS = re.compile(r"[^\s<]{1,100}@[^\s>]+")
_QUOTA = re.compile(
    r"\b5\.4\.5\b|daily|monthly|per (day|month)|(sending|submission|relay) ?(quota|limit)|credits"
)
_RATE = re.compile(
    r"\brate(\b|limit)|throttl|slow down|per (second|minute|hour)|too (fast|quick|frequent)"
    r"|too (many|much) (\w+ )?(e?-?mail|message|connection|request|recipient)"
)
# Postfix and Exim keep back what they think of us until RCPT, and hosted relays until the end.
_ABOUT_US = re.compile(
    r"^53[0458]|\b5\.1\.[78]\b|relay(ing)? (access )?(is )?(denied|not (permitted|allowed))"
    r"|(unable|not permitted) to relay|(sender address|client host|helo command) rejected"
    r"|sender verify failed|authentication (is )?required|not authenticated|not owned by"
    r"|not verified|unverified|verified sender|send ?as ?denied|to send as|storedrv\.submission"
    r"|(your|sending) (account )?(is |has been )?(suspended|paused|disabled|blocked)"
)
_ABOUT_MAIL = re.compile(
    r"^... [45]\.(1\.([1-46]|10)|[26]\.\d+|3\.4)\b"
    r"|virus|malware|attachment|content|mailbox|greylist"
)


class RelayUnavailable(Exception):
    """No mail can go this way at present. If it `refuses_us`, waiting will hardly mend that."""

    def __init__(self, reason: str, *, refuses_us: bool = False) -> None:
        super().__init__(reason)
        self.refuses_us = refuses_us


class Refused(Exception):
    """The relay's answer to a mail, which may be `final`."""

    def __init__(self, reply: str, step: Step) -> None:
        super().__init__(reply)
        self.final = reply.startswith("5")
        self.kind = judge_reply(int(reply[:3]), reply[4:])
        self.cause = self._cause(without_addresses(reply[:2000]).lower(), step)

    def _cause(self, words: str, step: Step) -> Cause:
        if self.kind is BounceKind.TOO_LARGE:
            return Cause.MAIL
        if _QUOTA.search(words):
            return Cause.US
        if _RATE.search(words):
            return Cause.RATE
        if _ABOUT_US.search(words) or (step == "MAIL" and self.final):
            return Cause.US
        if step == "MAIL" or words.startswith("421"):
            return Cause.RATE
        if self.kind is BounceKind.DEAD or _ABOUT_MAIL.search(words):
            return Cause.MAIL
        policy = words[4:].startswith("5.7.")
        return Cause.MAIL if step == "RCPT" and self.final and not policy else Cause.UNCLEAR


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("ADDRESS", text)
