"""A body as its sender meant it: unwrapped, and without what servers and PGP put around it."""

import re
from itertools import takewhile

from gateway.message import signatures
from gateway.message.quoting import WIDTH

_OUTSIDE = r"(?:outside|e[xs]t[eé]r[ni]|außerhalb|ausserhalb|buiten|fuera de|fora d|utanför|外部)"
_MAIL = r"(?:mail|messag|sender|organi[sz]a|nachricht|absender|courriel|correo|mensa|メール|邮件)"
# A banner raises an alarm or speaks of this very mail, unlike "Message passing in external fields".
_BANNER = re.compile(
    r"\W*(?:(?=(?:caution|warning|attention|notice|alert|achtung|vorsicht|hinweis|let op"
    r"|atenci[oó]n|atenção|aviso|attenzione|avertissement|varning|注意|警告) ?[:：!\]*–-]"
    r"|(?:this|diese|ce|cet|este|questa|deze) (?:is an? \w+ )?(?:e-?mail|message|nachricht|courriel"
    r"|correo) ?(?:[.:!-]|originat|came|comes|was|is|has|stammt|kommt|provien|komt|from))"
    rf"(?=.*{_OUTSIDE})(?=.*{_MAIL})"
    r"|extern\w{0,2}(?: (?:e-?mail|sender|message))?(?: warning)? ?(?:[:!\]*.]|- |$)"
    r"|(?:you|some people who received this message) don.t often get e-?mail from)",
    re.I,
)
_BANNER_GOES_ON = re.compile(
    r"(?![\w-]+:)(?:.*\b(?:click|links|(?:open\w*|or) attachments|the sender|safe|phishing"
    r"|is important|caution|klicken|anhänge|absender|cliquez|expéditeur)|\W*$)",
    re.I,
)
_PROOFPOINT = "ZjQcmQRYFpfptBannerEnd"


def unflow(text: str, delete_space: bool) -> str:
    """Join the lines of format=flowed (RFC 3676 section 4)."""
    pieces, flowing = [], None
    for line in text.split("\n"):
        rest = line.lstrip(">")
        depth, rest = len(line) - len(rest), rest.removeprefix(" ")
        if flowing != depth or rest == "-- ":
            pieces.append("\n" + ">" * depth + " " * bool(depth))
        flowing = depth if rest.endswith(" ") and rest != "-- " else None
        pieces.append(rest[:-1] if delete_space and flowing is not None else rest)
    return "".join(pieces)[1:]


def without_armour(text: str) -> str:
    """The text inside an inline PGP signature (RFC 9580 section 7)."""
    before, found, rest = f"\n{text}".partition("\n-----BEGIN PGP SIGNED MESSAGE-----\n")
    if not found:
        return text
    signed, _, rest = f"\n{rest}".partition("\n\n")[2].partition("\n-----BEGIN PGP SIGNATURE-----")
    after = rest.partition("-----END PGP SIGNATURE-----")[2]
    return before + f"\n{signed}".replace("\n- ", "\n") + after


def _boxed_banner(lines: list[str]) -> int:
    """How many lines a warning takes that has a heading, or any wording above a rule."""
    first = next((at for at, line in enumerate(lines) if line.strip(signatures.RULE)), 0)
    block = list(takewhile(lambda line: line.strip(signatures.RULE), lines[first : first + 6]))
    end, text = first + len(block), " ".join(block)[: 2 * WIDTH]
    if not "".join(lines[end:]).strip(signatures.RULE + "\n") or re.search(r"(?i)\btitle:", text):
        return 0
    is_rule = lines[end].strip() and not lines[end].strip(signatures.RULE)
    ruled = is_rule and re.search(_OUTSIDE, text, re.I) and re.search(_MAIL, text, re.I)
    headed = block[1:] and len(block[0]) < 40 and _BANNER.match(block[1], 0, WIDTH)
    return end if ruled or (headed and not _BANNER.match(block[0])) else 0


def without_banners(text: str) -> str:
    """Drop a site's warning about outside mail from the top or the end."""
    if (at := text.find(_PROOFPOINT, 0, 5000)) >= 0:
        text = text[at + len(_PROOFPOINT) :]
    lines = text.split("\n", 30)
    start, inside = _boxed_banner(lines), False
    for number, line in enumerate(lines[start:30], start):
        if _BANNER.match(line, 0, WIDTH) or (inside and _BANNER_GOES_ON.match(line, 0, WIDTH)):
            start, inside = number + 1, bool(line.strip())
        elif line.strip(signatures.RULE):
            break
    text = "\n".join(lines[start:]).lstrip("\n").rstrip()
    before, _, last = text.rpartition("\n\n")
    if before and len(last) < WIDTH and _BANNER.match(last.replace("\n", " ")):
        return before.rstrip()
    return text
