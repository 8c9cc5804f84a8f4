"""A body as its sender meant it, and the part of it that they wrote just now."""

import re

MAX_FRESH_LINES = 5000
_WIDTH = 400  # patterns look at no more of a line than this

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

_TIME = re.compile(r"\d:\d\d|\b\d\d?[./]\d\d?[./]\d\d(?:\d\d)?\b|\b20\d\d-\d\d-\d\d")
_WROTE = re.compile(
    r"wrote|writes|quoting|schrieb|écrit|escribi|escreveu|scritto|schreef|skrev|kirjoitti|napisa"
    r"|pisze|napsal|írta|yazdı|написа|пише|έγραψε|写道|寫道|書きました|작성|@",
    re.I,
)
_OPENING = re.compile(r"(?:On|Am|Le|El|Il|Op|Em|Den|Dne|W dniu) .*\d")
_LABEL = re.compile(r"\*?([^\W\d][\w .-]{0,20}?)\*? ?[:：](?!//)")
_FROM = re.compile(
    r"from|von|de|da|van|od|fra|från|lähettäjä|feladó|kimden|от|від|από"
    r"|发件人|寄件者|差出人|보낸 사람",
    re.I,
)
_CUT = re.compile(
    r"--$|-{2,} ?[^-]{0,30}(?:original|forwarded|urspr|weitergeleitet|origine|transféré|reenviado"
    r"|inoltrato|oorspronkelijk|исходное|пересылаемое|原始|元の)[^-]{0,80}-{2,}$"
    r"|begin forwarded message:",
    re.I,
)
_FOOTER = re.compile(
    r"get \w+ for (?:ios|android|mac)|von meinem .* gesendet|发自我的|\w+から送信"
    r"|(?:sent (?:from|with|via|using)|gesendet (?:von|mit)|envoyé (?:de|depuis|à partir)"
    r"|enviado (?:desde|do|de)|inviato da|verzonden (?:vanaf|met)|skickat från|отправлено (?:с|из))"
    r" .{0,20}(?:(?-i:[A-ZА-Я])|phone|mobil|tablet)",
    re.I,
)
_GREETING = re.compile(
    r"(?i:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)|hallo|liebe[rs]?"
    r"|guten (?:tag|morgen)|sehr geehrter?|bonjour|salut|ch[eè]re?s?|hola|estimad[oa]s?|ciao"
    r"|buongiorno|olá|hej|beste|здравствуйте|привет|добрый день|你好|您好|こんにちは"
    r"|to whom it may concern)"
    r"(?: (?:(?:Dr|Prof|Mr|Mr?s)\.|[A-ZÀ-ÞА-Я][\w/'-]*|there|all|everyone|folks|team|sirs?|madam"
    r"|or|and|und|ar[cx]h?ive?|gateway|moderators?|editors?|admins?|colleagues?)){0,5}"
    r" ?(?:[,!:.，！]+ ?|$)"
)
_CLOSING = re.compile(
    r"(?:(?:with )?(?:best|kind|warm|many) )?(?:regards|wishes|thanks|thank you|best|cheers"
    r"|(?:yours )?sincerely|yours|(?:mit freundlichen|viele|beste) grüßen?|(?:bien )?cordialement"
    r"|saludos|cordiali saluti|с уважением)(?: in advance)?[,.!]?$",
    re.I,
)
_NAME = re.compile(r"(?:[A-ZÀ-ÞА-Я][^\W\d]*(?:[ .,'-]+|$)){1,5}$")
_RULE = " \t_-=*"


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
        if _BANNER.match(line, 0, _WIDTH) or (inside and _BANNER_GOES_ON.match(line, 0, _WIDTH)):
            start, inside = number + 1, bool(line.strip())
        elif line.strip(_RULE):
            break
    text = "\n".join(lines[start:]).lstrip("\n").rstrip()
    before, _, last = text.rpartition("\n\n")
    if before and len(last) < _WIDTH and _BANNER.match(last.replace("\n", " ")):
        return before.rstrip()
    return text


def fresh(text: str) -> str:
    """Drop quotations and what introduces them, signatures, footers and greetings."""
    lines = text.split("\n", MAX_FRESH_LINES)[:MAX_FRESH_LINES]
    heads = [line[:_WIDTH].strip() for line in lines]
    kept: list[str] = []
    quoting = False
    for number, head in enumerate(heads):
        if head.startswith(">"):
            if not quoting:
                _drop_attribution(kept)
                kept.append("")
            quoting = True
        elif _CUT.match(head) or _starts_header_block(heads[number : number + 6]):
            break
        elif _introduces_unmarked_quote(head, heads[number + 1 : number + 6]):
            kept.append(head)
            _drop_attribution(kept)
            break
        elif (head or not quoting) and not (len(head) < 100 and _FOOTER.match(head)):
            kept.append(lines[number].rstrip())
            quoting = False
    return _without_courtesies(kept)


def _starts_header_block(lines: list[str]) -> bool:
    """Outlook's From, Sent, To and Subject lines, whatever their labels are called."""
    first = _LABEL.match(lines[0])
    if not first:
        return False
    labelled = [line for line in lines[1:] if _LABEL.match(line)]
    if len(labelled) < 2:
        return False
    timed = any(_TIME.search(line) for line in labelled[:3])
    return bool(
        _FROM.fullmatch(first[1])
        or ("@" in lines[0] and timed)
        or (_TIME.search(lines[0]) and _LABEL.match(lines[1]) and "@" in lines[1])
    )


def _introduces_unmarked_quote(line: str, following: list[str]) -> bool:
    return bool(
        line.endswith((":", "："))
        and _TIME.search(line)
        and _WROTE.search(line)
        and not next(filter(None, following), "").startswith(">")
    )


def _drop_attribution(kept: list[str]) -> None:
    """Remove "On DATE, NAME wrote:", which may be wrapped, from the end of the lines."""
    while kept and not kept[-1]:
        kept.pop()
    last = kept[-1][-_WIDTH:] if kept else ""
    dated = _TIME.search(last)
    wrote = _WROTE.search(last)
    if (dated and wrote) or (last.endswith((":", "：")) and (dated or wrote)):
        kept.pop()
        above = kept[-1][:_WIDTH] if kept else ""
        if not dated and (_TIME.search(above) or _OPENING.match(above)):
            kept.pop()


def _without_courtesies(lines: list[str]) -> str:
    written = [number for number, line in enumerate(lines) if line.strip(_RULE)]
    for number in written[:2]:
        line = lines[number].lstrip()
        greeting = _GREETING.match(line, 0, _WIDTH)
        # A lone "Hello" is all that was said.
        if not greeting or (number == written[-1] and greeting.end() == len(line)):
            break
        lines[number] = line[greeting.end() :]
    written = [number for number in written if lines[number]]
    end = written[-1] + 1 if written else 0
    for number, following in zip(written[1:], [*written[2:], None], strict=False):
        if _CLOSING.match(lines[number]) and (
            following is None or (len(lines[following]) < 50 and _NAME.match(lines[following]))
        ):
            end = number
            break
    return "\n".join(lines[written[0] : end]).strip() if written else ""
