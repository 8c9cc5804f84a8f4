"""What stands around the point of a letter: greeting, sign-off, signature and footers."""

import re

from gateway.message.quoting import WIDTH

RULE = " \t_-=*"  # what a ruled line is made of

_GREETING = re.compile(
    r"(?i:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)|hallo|liebe[rs]?"
    r"|guten (?:tag|morgen)|sehr geehrter?|bonjour|salut|ch[eè]re?s?|hola|estimad[oa]s?|ciao"
    r"|buongiorno|olá|hej|beste|здравствуйте|привет|добрый день|你好|您好|こんにちは"
    r"|to whom it may concern)"
    r"(?: (?:(?:Dr|Prof|Mr|Mr?s)\.|[A-ZÀ-ÞА-Я][\w/'-]*|there|all|everyone|folks|team|sirs?|madam"
    r"|or|and|und|ar[cx]h?ive?|gateway|moderators?|editors?|admins?|colleagues?)){0,5}"
    r" ?(?:[,!:.，！]+ ?|$)"
)
# These end a mail's commands at any line, so they are stricter than _SIGN_OFF and _NAME.
_CLOSING = re.compile(
    r"(?:(?:with )?(?:best|kind|warm|many) )?(?:regards|wishes|thanks|thank you|best|cheers"
    r"|(?:yours )?sincerely|yours|(?:mit freundlichen|viele|beste) grüßen?|(?:bien )?cordialement"
    r"|saludos|cordiali saluti|с уважением)(?: in advance)?[,.!]?$",
    re.I,
)
_BARE_NAME = re.compile(r"(?:[A-ZÀ-ÞА-Я][^\W\d]*(?:[ .,'-]+|$)){1,5}$")
_PROGRAM_FOOTER = re.compile(
    r"get \w+ for (?:ios|android|mac)|von meinem .* gesendet|发自我的|\w+から送信"
    r"|(?:sent (?:from|with|via|using)|gesendet (?:von|mit)|envoyé (?:de|depuis|à partir)"
    r"|enviado (?:desde|do|de)|inviato da|verzonden (?:vanaf|met)|skickat från|отправлено (?:с|из))"
    r" .{0,20}(?:(?-i:[A-ZА-Я])|phone|mobil|tablet)",
    re.I,
)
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
_AFTERWORD = re.compile(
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


def is_program_footer(line: str) -> bool:
    """Whether a line is "Sent from my phone" or the like."""
    return len(line) < 100 and bool(_PROGRAM_FOOTER.match(line))


def without_greetings(lines: list[str]) -> str:
    """A mail's text between its greeting and its closing."""
    written = [number for number, line in enumerate(lines) if line.strip(RULE)]
    for number in written[:2]:
        line = lines[number].lstrip()
        greeting = _GREETING.match(line, 0, WIDTH)
        # A lone "Hello" is all that was said.
        if not greeting or (number == written[-1] and greeting.end() == len(line)):
            break
        lines[number] = line[greeting.end() :]
    written = [number for number in written if lines[number]]
    end = written[-1] + 1 if written else 0
    for number, following in zip(written[1:], [*written[2:], None], strict=False):
        if _CLOSING.match(lines[number]) and (
            following is None or (len(lines[following]) < 50 and _BARE_NAME.match(lines[following]))
        ):
            end = number
            break
    return "\n".join(lines[written[0] : end]).strip() if written else ""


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
            if len(block) == 1 and len(line) < 50 and is_program_footer(line):
                return lines[:at]
            if _AFTERWORD.match(" ".join(block)) or _is_signature(block, lines[at + 1 : at + 4]):
                return lines[:at]
    return lines


def unsigned(text: str) -> str:
    """A short letter without its sign-off and signature; nothing, if that is all it has."""
    lines = [line.strip() for line in text.strip().split("\n", 5000)]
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
    return len(rest) < 60 or bool(_CONTACT.search(rest) or _AFTERWORD.match(rest))
