"""Finds where an abstract ends and the rest of a letter begins: sign-off, signature, footer."""

import re

_SIGN_OFF = re.compile(
    r"(?:(?:with |and |many |very |my |all the |all )*(?:(?:best|kind|kindest|warm|warmest) )?"
    r"(?:regards|wishes|thanks|thank you|best|cheers|greetings|sincerely|respectfully|yours|thx|br)"
    r"(?: (?:a lot|again|(?:very|so) much|in advance|yours|sincerely|faithfully|truly|"
    r"for your \w+(?: and \w+)?))?[ ,&]*){1,3}|"
    r"(?:mit )?(?:freundlichen?|besten?|vielen?|herzlichen?) (?:gr(?:ü|ue)(?:ß|ss)en?|dank)|"
    r"(?:bien )?cordialement|merci|(?:un )?saludos?|atentamente|cordiali saluti|"
    r"met vriendelijke groet(?:en)?|с уважением",
    re.IGNORECASE,
)
_APPENDED = re.compile(
    r"(?i)(?:[-_=*~—] ?){5,}+$|--$|(?:sent (?:from|with|via)|get outlook for) [\w ]{3,30}\W?$"
)
_FOOTER = re.compile(
    r"(?i)\W{0,9}(?:(?:confidentiality|legal|privacy|important) (?:notice|note|statement)|"
    r"disclaimer|p\.?s\b[.:]|please (?:find|let|see the attach|consider the env|publish|confirm)|"
    r"let me know|i (?:have )?attach|attached (?:is|are|you)|i look forward|thank(?:s| you) for|"
    r"the (?:pdf|paper|manuscript|files?|source) (?:is|are) attached|"
    r"(?:notice: |confidential: )?(?:the (?:information|contents?) .{0,30})?"
    r"(?:this|diese|ce) (?:e-?mail|message|communication|transmission|nachricht|courriel)\b"
    r".{0,300}(?:confidenti|intended|privileged|virus|vertraulich)|"
    r".{0,200}(?:charitable body|registered charity|registered in (?:england|scotland))|"
    r".{0,400}(?:not the intended recipient|received this (?:e-?mail|message) in error))"
)
_NAME = re.compile(r"[-–—~/]{0,2} ?(?:[^\W\d_a-z][\w.'’-]*+,? ?|(?:van|von|der?|and) ){1,6}")
_CONTACT = re.compile(r"(?i)\w@\w|\b(?:tel|phone|fax)\b|universit|institut|department|professor")
_SECTION = re.compile(r"(?i)background|aims?|objectives?|methods?|results|conclusions?|findings")


def closes_letter(line: str) -> bool:
    """Whether a line is a sign-off, perhaps with a name after it, or a mail program's own."""
    if len(line) > 100:
        return False
    words, *name = re.split(r"[,!.] ?", line, maxsplit=1)
    if not line[:1].islower() or line.endswith((",", "!")):
        rest = "".join(name)
        if _SIGN_OFF.fullmatch(words) and (
            not rest or _NAME.fullmatch(rest) or _SIGN_OFF.fullmatch(rest.rstrip(",.!"))
        ):
            return True
    return bool(_APPENDED.match(line))


def without_signature(lines: list[str]) -> list[str]:
    """The lines of an abstract, up to the first that belongs to the letter around it."""
    for at in range(1, len(lines)):
        line, apart = lines[at], not lines[at - 1]
        if not line:
            continue
        ended = apart or lines[at - 1].endswith((".", "!", "?"))
        if closes_letter(line.capitalize() if apart and " " not in line else line) and (
            ended or not line[0].islower()
        ):
            return lines[:at]
        if apart:
            block = "\n".join(lines[at : at + 8]).partition("\n\n")[0].split("\n")
            if _FOOTER.match(" ".join(block)) or _is_signature(block, lines[at + 1 : at + 4]):
                return lines[:at]
    return lines


def unsigned(text: str) -> str:
    """A short letter without its sign-off and signature; nothing, if that is all it has."""
    lines = [line.strip() for line in text.strip().split("\n", 200)[:200]]
    named = _NAME.fullmatch(lines[0].partition(" | ")[0][:100]) and not lines[0].endswith(".")
    block = " ".join(lines[:8]).partition("  ")[0]
    if closes_letter(lines[0]) or (named and _CONTACT.search(block)):
        return ""
    return "\n".join(without_signature(lines)).strip()


def _is_signature(block: list[str], following: list[str]) -> bool:
    name = block[0].partition(" | ")[0]
    if len(name) > 60 or not _NAME.fullmatch(name) or _SECTION.search(name) or name.endswith("."):
        return False
    if len(block) > 1 or name != block[0]:
        return bool(_CONTACT.search(" ".join(block))) or max(map(len, block)) < 40
    rest = " ".join(following).strip()  # prose after a lone short line makes it a heading
    return len(rest) < 60 or bool(_CONTACT.search(rest) or _FOOTER.match(rest))
