"""What stands around the point of a mail: greeting, courtesies, sign-off and signature.

Nothing is passed over merely for standing below a sign-off: a sentence there is still the sender's.
"""

import re
from itertools import takewhile

from gateway.documents.names import given_names
from gateway.documents.tex_accents import fold
from gateway.message.quoting import WIDTH

RULE = " \t_-=*"  # what a ruled line is made of

#: Words of condition, delay and denial. No name, signature or plain decision has one.
HEDGE = re.compile(
    r"\?|\b(?:if|unless|until|till|once|provided|assuming|pending|maybe|perhaps|probably|unsure"
    r"|not sure|i think|wait|hold|later|actually|embargo\w*|p\.?s)\b",
    re.I,
)
_SENTENCE = re.compile(
    rf"{HEDGE.pattern}|\b(?:please|not|never|don.t|but|only|before|after|stop|cancel|reject\w*"
    r"|approv\w+|withdraw\w*|wrong|(?-i:I) [a-z]+|we|you|is|are|should|must|this)\b"
    r"|^\W*(?:no|yes|ok)\W*$|!$",
    re.I,
)
_GREETING = re.compile(
    r"(?i:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)|hallo|liebe[rs]?"
    r"|guten (?:tag|morgen)|sehr geehrter?|bonjour|salut|ch[eè]re?s?|hola|estimad[oa]s?|ciao"
    r"|buongiorno|olá|hej|beste|здравствуйте|привет|добрый день|你好|您好|こんにちは"
    r"|guten abend|moin|servus|grüezi|bonsoir|buen(?:os días|as tardes)|bom dia|boa tarde"
    r"|prezad[oa]s?|car[oa]s?|gentil[ei]|hoi|geachte|hei|dzień dobry|witam|szanown[iay]|dobrý den"
    r"|merhaba|γεια σας|уважаем\w+|안녕하세요|お世話になっております|مرحبا|שלום|namaste"
    r"|to whom it may concern)"
    r"(?: (?:(?:Dr|Prof|Mr|Mr?s)\.|[A-ZÀ-ÞА-Я][\w/'-]*|there|all|everyone|folks|team|sirs?|madam"
    r"|or|and|und|ar[cx]h?ive?|gateway|moderators?|editors?|admins?|colleagues?)){0,5}"
    r" ?(?:[,!:.，！]+ ?|$)"
)
_SIGN_OFF = (
    r"(?i:(?:(?:with |and |many |very |my |all the |all )*(?:(?:best|kind|kindest|warm|warmest) )?"
    r"(?:regards|wishes|thanks|thank you|best|cheers|greetings|sincerely|respectfully|yours|thx|br)"
    r"(?: (?:a lot|again|(?:very|so) much|in advance|yours|sincerely|faithfully|truly|"
    r"for your \w+(?: and \w+)?))?\b[ ,&]*){1,3}|"
    r"(?:mit )?(?:freundlichen?|besten?|vielen?|herzlichen?) (?:gr(?:ü|ue)(?:ß|ss)en?|dank)|"
    r"(?:bien )?cordialement|merci|(?:un )?saludos?|atentamente|cordiali saluti|"
    r"(?:met vriendelijke )?groet(?:en|jes)?|(?:liebe |schöne )?gr(?:ü|ue)(?:ß|ss)e?|[lv]g|mfg|mvh|"
    r"(?:med )?v[äe]nlig[ea]? h[äi]ls\w+|bien à (?:vous|toi)|amicalement|(?:un|um) abra[zç]o|"
    r"atenciosamente|cumprimentos|(?:un caro )?salut[io]|pozdrawiam|z poważaniem|s pozdravem|"
    r"terveisin|saygılarımla|с уважением|祝好|谢谢|よろしくお願い(?:いた)?します。?|감사합니다)"
)
_NAME = r"[-–—~/]{0,2} ?(?:[^\W\d_a-z][\w.'’-]*+,? ?|(?:van|von|der?|and) ){1,6}"
CLOSING = re.compile(rf"{_SIGN_OFF}(?:[,.!]* ?|(?:(?<=, )|[,.!] ?)(?:{_NAME}|{_SIGN_OFF}[,.!]?))")
_BEFORE_NAME = rf"(?<=[.!,]) {_SIGN_OFF}(?:(?<=, )|, )| [-–—~]{{1,2}} ?(?=\w)"
_CLOSING_AT_END = re.compile(rf"(?:{_BEFORE_NAME})(?P<name>{_NAME})$")
_FOOTER = re.compile(
    r"get \w+ for (?:ios|android|mac)|von meinem .* gesendet|发自我的|\w+から送信"
    r"|(?:sent (?:from|with|via|using)|gesendet (?:von|mit)|envoyé (?:de|depuis|à partir)"
    r"|enviado (?:desde|do|de)|inviato da|verzonden (?:vanaf|met)|skickat från|отправлено (?:с|из))"
    r" .{0,20}(?:(?-i:[A-ZА-Я])|phone|mobil|tablet)[^,.]{0,30}(?:<\S+>)?\.?$",
    re.I,
)
_DISCLAIMER = re.compile(
    r"(?i)\W{0,9}(?:(?:confidentiality|legal|privacy|important) (?:notice|note|statement)|"
    r"disclaimer|please consider the env|"
    r"(?:notice: |confidential: )?(?:the (?:information|contents?) .{0,30})?"
    r"(?:this|diese|ce) (?:e-?mail|message|communication|transmission|nachricht|courriel)\b"
    r".{0,300}(?:confidenti|intended|privileged|virus|vertraulich)|"
    r".{0,200}(?:charitable body|registered charity|registered in (?:england|scotland))|"
    r".{0,400}(?:not the intended recipient|received this (?:e-?mail|message) in error))"
)
_CONTACT = re.compile(r"(?i)\w@\w|\b(?:tel|phone|fax)\b|universit|institut|department|professor")
_POST = re.compile(
    r"(?i)\b(?:head|director|student|candidate|scientist|research|postdoc|lecturer|fellow|chair|editor|moderator|group"
    r"|laborato|office|room|desk|street|rue|cent(?:er|re)|school|faculty|mobile|s?he/)"
)
_OUR_BUSINESS = re.compile(r"(?i)publi[sc]|embargo|approv|reject|submi|withdraw|this paper")
_POSTSCRIPT = re.compile(r"(?i)\W*p\.? ?s\b")
_PRONOUNS = re.compile(r"(?i) \((?:s?he|they)/[a-z/]+\)")
# No name starts so, though "In" and "Will" are given names too.
_SMALL_WORD = re.compile(r"(?i)(?:in|on|by|at|as|so|do|will|may|an|the|im|am|en) \D")
_IN_NAMES = {"and", "for", "the", "van", "von", "der", "und", "für", "des"}
_SECTION = re.compile(r"(?i)background|aims?|objectives?|methods?|results|conclusions?|findings")
# A line of only these words says nothing that could change what is to be done.
_COURTESY = """a am an and archive are article as attach attached attachment attaching below
    consider consideration dear details enclosed file files find follow follows for forward have
    hearing hello here herewith hi i is it kindly like look manuscript many much my new our paper
    pdf please preprint publish revised s see sending so source submission submit submitting tex
    thank thanks the this to updated version very we with would you your"""
COURTESY = frozenset(_COURTESY.split())


def is_courtesy(line: str) -> bool:
    """Whether a line is a greeting, or "Please find my paper attached" or the like."""
    words = re.findall(r"\w+|\.\.+|[^\s\w.,!:;'’*_=-]", line[:WIDTH].lower())
    return bool(COURTESY.issuperset(words) or _GREETING.fullmatch(line))


def is_name(line: str) -> bool:
    line = _PRONOUNS.sub("", line)
    named = len(line) < 60 and re.fullmatch(_NAME, line) and not re.search(r"[a-z]{3}\.$", line)
    return bool(named and not _SENTENCE.search(line) and not _SECTION.search(line))


def is_bare_name(line: str) -> bool:
    """With no sign-off or address beside it, capitals are not enough: "Next Monday" has them."""
    words = re.findall(r"[^\W\d_]+", fold(line[:60]).lower())
    known = any(word in given_names() or len(word) <= 2 or word == "prof" for word in words[:2])
    return known and is_name(line) and not (line.isupper() or _SMALL_WORD.match(line))


def without_closing(line: str) -> str:
    """A line without "Thanks, Bob" or "- Bob" at its end."""
    found = _CLOSING_AT_END.search(line) if len(line) < 100 else None
    return line[: found.start()] if found and is_name(found["name"]) else line


def starts_signature(lines: list[str], at: int) -> bool:
    """Whether a sign-off, a signature or a footer begins at this line. Lines must be stripped."""
    line, above = lines[at], lines[at - 1] if at else ""
    if line == "--" or (len(line) < 100 and _FOOTER.match(line)):
        return True
    if len(line) < 100 and CLOSING.fullmatch(line):
        return not (line[0].islower() and above and above[-1] not in ".!?")  # "ours is the\nbest."
    if above or not line:
        return False
    block = _paragraph(lines, at)
    if _DISCLAIMER.match(" ".join(block)) or (len(line) > 4 and not line.strip(RULE)):
        return True
    below = " ".join(lines[at + 1 : at + 4]).strip()
    if not is_name(name := line.partition(" | ")[0]):
        return False
    ended = at > 1 and lines[at - 2].endswith((".", "!"))
    signs = at and _POST.search(lines[at + 1]) if below else ended
    return bool(_CONTACT.search(line[len(name) :] + below) or (signs and is_bare_name(name)))


def _paragraph(lines: list[str], at: int) -> list[str]:
    return "\n".join(line[:WIDTH] for line in lines[at : at + 8]).partition("\n\n")[0].split("\n")


def sentences_in(signature: list[str]) -> list[str]:
    """The lines from a sign-off down that are no part of a signature, such as a postscript."""
    found, delimited, legal = [], False, False
    for at, line in enumerate(signature):
        delimited = delimited or line == "--"
        legal = bool(line and (legal or _DISCLAIMER.match(" ".join(_paragraph(signature, at)))))
        motto = delimited and not all(p.search(line[:WIDTH]) for p in (_OUR_BUSINESS, _SENTENCE))
        fixed = motto or legal or _FOOTER.match(line[:100]) or CLOSING.fullmatch(line[:100])
        if _POSTSCRIPT.match(line) or (not fixed and _is_sentence(line[:WIDTH])):
            found.append(line)
    return found


def _is_sentence(line: str) -> bool:
    """Names and addresses have capitals, and small words only after a post or a place."""
    text = _PRONOUNS.sub("", re.sub(r"\S*(?:@|://|www\.)\S*", "", line))
    small = (word for word in re.finditer(r"(?<![\w'’-])\w{3,}", text) if word[0].islower())
    plain = next((word for word in small if word[0] not in _IN_NAMES), None)
    start = text[: plain.end()] if plain else ""
    is_prose = plain and " " in line and not (_CONTACT.search(start) or _POST.search(start))
    return bool(_SENTENCE.search(text) or is_prose or re.search(r"[^\W\d]。", text))


def in_signature(lines: list[str], sender: str) -> set[str]:
    """The lines from the sender's name down, but for postscripts and words about a paper."""
    heads = [line[:WIDTH].strip() for line in lines]
    for at, head in enumerate(heads):
        if re.fullmatch(rf"{_SIGN_OFF}[,.! ]*", head[:100]):
            continue  # "Thanks." may just as well open a mail
        if starts_signature(heads, at) or is_bare_name(head) or _names(head, sender):
            below = takewhile(lambda line: not _POSTSCRIPT.match(line), lines[at:])
            return {line.strip() for line in below if not _OUR_BUSINESS.search(line)}
    return set()


def reads_as_sentence(text: str) -> bool:
    """Unlike a title, an address or a command."""
    return bool(_SENTENCE.search(text) or text.endswith((".", "。", "？", "！")))


def _names(line: str, sender: str) -> bool:
    words, own = (set(re.findall(r"[^\W\d_]+", text[:99].casefold())) for text in (line, sender))
    return bool(
        words and words <= own and not re.search(r"\d", line) and not _SENTENCE.search(line)
    )


def said(lines: list[str], sender: str = "") -> str:
    """A mail's own lines, without greeting and signature. A lone "Hello" or "Thanks" stays.

    `sender` is the name and the mailbox in From.
    """
    lines = [line.rstrip() for line in lines]
    heads = [line.strip() for line in lines]
    written = [at for at, head in enumerate(heads) if head.strip(RULE) or head == "--"]
    for at in written[:2]:
        greeting = _GREETING.match(heads[at], 0, WIDTH)
        if not greeting or len(written) == 1 == bool(greeting.end() == len(heads[at])):
            break
        lines[at] = heads[at] = heads[at][greeting.end() :]
    if len(written) == 1 and CLOSING.fullmatch(heads[written[0]][:100]):
        return heads[written[0]]
    lines, heads = (some[written[0] if written else 0 :] for some in (lines, heads))
    for at in range(len(heads)):
        if starts_signature(heads, at) or (at and _names(heads[at], sender)):
            sentences = sentences_in(heads[at + _names(heads[at], sender) :])
            if heads[at + 1 : at + 2] == sentences[:1] != []:
                continue  # "Thanks." in the middle of the text
            return "\n".join([*lines[:at], "", *sentences]).strip()
    return "\n".join(lines).strip()
