"""A body as its sender meant it, and the part of it that they wrote just now."""

import re

from gateway.message import quoting, signatures
from gateway.message.quoting import WIDTH

MAX_FRESH_LINES = 5000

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


def without_banners(text: str) -> str:
    """Drop a site's warning about outside mail from the top or the end."""
    if (at := text.find(_PROOFPOINT, 0, 5000)) >= 0:
        text = text[at + len(_PROOFPOINT) :]
    lines = text.split("\n", 30)
    start, inside = 0, False
    for number, line in enumerate(lines[:30]):
        if _BANNER.match(line, 0, WIDTH) or (inside and _BANNER_GOES_ON.match(line, 0, WIDTH)):
            start, inside = number + 1, bool(line.strip())
        elif line.strip(signatures.RULE):
            break
    text = "\n".join(lines[start:]).lstrip("\n").rstrip()
    before, _, last = text.rpartition("\n\n")
    if before and len(last) < WIDTH and _BANNER.match(last.replace("\n", " ")):
        return before.rstrip()
    return text


def fresh(text: str) -> str:
    """Drop quotations and what introduces them, signatures, footers and greetings."""
    lines = text.split("\n", MAX_FRESH_LINES)[:MAX_FRESH_LINES]
    heads = [line[:WIDTH].strip() for line in lines]
    kept: list[str] = []
    in_quote = False
    for number, head in enumerate(heads):
        following = heads[number + 1 : number + 6]
        if head.startswith(">"):
            if not in_quote:
                quoting.drop_attribution(kept)
                kept.append("")
            in_quote = True
        elif head == "--" or quoting.is_marker(head) or quoting.is_header_block(head, following):
            break
        elif quoting.is_attribution(head) and not next(filter(None, following), "").startswith(">"):
            kept.append(head)  # all below it is quoted, though unmarked
            quoting.drop_attribution(kept)
            break
        elif (head or not in_quote) and not signatures.is_program_footer(head):
            kept.append(lines[number].rstrip())
            in_quote = False
    return signatures.without_greetings(kept)
