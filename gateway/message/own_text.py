"""What the sender of a mail wrote just now."""

from dataclasses import dataclass
from itertools import groupby

from gateway.message import signatures
from gateway.message.quoting import Origin, Ours, origins

MAX_LINES = 5000


@dataclass(frozen=True)
class OwnText:
    said: str  # without quotations, greeting and signature
    whole: str  # without quotations
    edited: tuple[str, ...]  # lines that were changed or added inside our quoted mail
    quotes_us: bool


def own_text(text: str, ours: Ours, sender: str = "") -> OwnText:
    lines = text.split("\n", MAX_LINES)
    found = list(zip(origins(lines[:MAX_LINES], ours), lines, strict=False))
    runs = groupby(found, lambda pair: pair[0] is Origin.OWN)
    passages = [[line for _, line in run] for is_own, run in runs if is_own]
    unread = lines[MAX_LINES:] if found[-1][0] is Origin.OWN else []
    return OwnText(
        "\n\n".join(filter(None, (signatures.said(lines, sender) for lines in passages))),
        "\n".join(["\n\n".join(map("\n".join, passages)), *unread]),
        tuple(line.strip() for origin, line in found if origin is Origin.EDITED),
        any(origin is Origin.OURS for origin, _ in found),
    )
