"""Judge what a bounce, or a relay's refusal, says about the address."""

import re
from contextlib import suppress
from enum import Enum

from gateway.errors import Problem
from gateway.message import mime
from gateway.message.header_values import one_line

_MAX_NOTICE = 20_000  # characters read of a notice


class BounceKind(Enum):
    DEAD = "dead"
    TOO_LARGE = "too large"
    COMPLAINT = "complaint"
    OTHER = "other"  # policy, quota, delay, automatic reply, success


# Patterns see lower-cased text on one line, with each address replaced by "@".
_WHO = r"(?:user(?: ?name|id)?|recipient|mailbox|addressee|account|alias|local.part)"
_NO_USER = re.compile(
    r"\b(?:unknown|invalid|illegal|no such|no valid|non-?existent|unroute?able|not a valid) "
    r"(?:(?:local|virtual|e?-?mail|final delivery|destination|or illegal) )?"
    rf"(?:{_WHO}|address\b(?!,? error))"
    rf"|(?:{_WHO}|e-?mail address)(?: name| address)?:? (?:\S+ )?(?:is |was |has )?"
    r"(?:unknown|not (?:found|known|listed|recogni[sz]ed|exist)|(?:could not|couldn't) be found"
    r"|no longer (?:on|valid|available|in use)|moved)"
    rf"|(?:{_WHO}|address) (?:\S+ ){{0,5}}(?:does not|doesn't) exist"
    r"|address (?:not found|(?:could not|couldn't) be found)|address rejected(?:\.| ?$)"
    r"|no mailbox|recip(?:ient)?notfound|not listed in .{0,30}(?:directory|address book)"
    r"|@ recipient address rejected: access denied"  # Exchange Online's directory check
    r"|destinataire (?:inconnu|invalide)|(?:empfänger|benutzer) unbekannt|usuario desconocido"
    r"|リストに(?:は)?ありません|(?:宛先|あて先|ユーザー?)(?:が|は)?(?:不明|存在しません|見つかりません)"
)
# Servers word it freely, and in their own language: in one clause, what is missing and that it is.
_ADDRESSEE = re.compile(
    r"\b(?:user|recipient|mailbox|address|account"
    r"|adresse|destinataire|utilisateur|bo[iî]te|compte|empfänger|benutzer|postfach|konto"
    r"|direcci[oó]n|destinat[aá]rio|usu[aá]rio|buz[oó]n|cuenta|endereço|conta\b|indirizzo|utente"
    r"|casella|adres|gebruiker|ontvanger|użytkownik|odbiorc|mottagar|användar"
    r"|адрес|пользовател|получател|ящик)|mailadres|用户|收件人|邮箱|地址|帳號|使用者|アドレス|사용자|주소"
)
_MISSING = re.compile(
    r"no longer (?:valid|exists?|in use)|not (?:an? )?(?:valid|known|existing) (?:user|recip|mailb)"
    r"|(?:do|does) ?n[o']t exist|non-?existent|(?:is|was) (?:wrong|incorrect) or"
    r"|n['’]existe (?:pas|plus)|inconnu|introuvable|inexist[ae]nt|n['’]est (?:pas|plus) valide"
    r"|existiert nicht|nicht (?:mehr )?(?:existiert|vorhanden|bekannt|gefunden|gültig)|unbekannt"
    r"|n(?:o|ão) existe|desconocid|desconhecid|n(?:o|ão) (?:se |foi )?(?:ha )?encontr"
    r"|non esiste|inesistent|sconosciut|bestaat niet|onbekend|nie istnieje|nieznan|finns inte|okänd"
    r"|не существует|не найден|неизвест|不存在|存在しません|존재하지 않"
)
_CLAUSE_END = re.compile(r"[.;!?](?: |$)|。")
_OF_SENDER = re.compile(
    r"sender|return|expéditeur|absender|remitente|remetente|mittente|отправител|发件"
)
# Hosts that say this do so only after DATA, and mean it.
_NO_ACCOUNT = re.compile(r"user (?:does not|doesn't) have an? \S+ account")
_NO_DOMAIN = re.compile(
    r"(?:unknown|invalid|illegal|no such|unroute?able|non-?existent) (?:mail )?(?:host|domain)\b"
    r"|(?:host|domain)(?: name)? (?:\S+\.\S+ )?(?:unknown|not found|does not exist|is not reach)"
    r"|couldn't find (?:any host|a mail exchanger)|no mx|null ?mx|nxdomain|unroute?able address"
    r"|no smtp service"
    r"|(?:does not|doesn't) (?:accept|receive) (?:any )?(?:e-?)?mail(?! from)"
)
_PASSING = re.compile(
    r"tempor[aä]i?r|vorübergehend|timed? ?out|retry time|too long|expired|, try again"
)
_TOO_LARGE = re.compile(
    r"(?:message|mail)(?: \S+){0,2} (?:too (?:large|big)|(?:size|length) (?:\S+ )?exceed)"
    r"|exceeds? (?:\S+ ){0,4}size"
)
_FULL = re.compile(r"quota|(?:box|folder) (?:is )?full|mailbox size|storage")
# The words and codes for a dead address are also used of the sender's, and by filters.
_POLICY = re.compile(
    r"(?:after|to|our|>>>) mail from|(?:sender|from)(?: address| domain)? (?:rejected|verif)"
    r"|domain of sender|sender unknown|(?:unknown|invalid) sender|client host|helo |reverse|\bptr\b"
    r"|\bspf\b|dmarc|blacklist|blocklist|\bspam\b|due to (?:\S+ )?(?:policy|preference)"
    r"|too many|rate limit|diagnostic-code: x-unix"  # the last is a local program's failure
)
_DELAY = re.compile(
    r"action: (?:delayed|deliver|relayed|expanded)|warning (?:message )?only|only a warning"
    r"|(?:has been|is) delayed|will (?:be retried|retry|keep trying|continue)"
)
_AT_RCPT = re.compile(r"\brcpt\b|not like recipient|no valid recipients")
_AFTER_DATA = re.compile(r"(?:(?:after|to|our|>>>) |\[)(?:end of )?(?:data|body)\b|after i sent")
_REPLY_CODE = re.compile(r"(?<![\w.])5[0-5]\d[ :-]")
_STATUS = re.compile(r"(?<![\w.])[45]\.[0-7]\.\d{1,3}(?!\.?\d)")  # RFC 3463
_DEAD = {"5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10", "5.3.2"}
_VAGUE = re.compile(r"5\.(?:[0-5]\.0|1\.\d{3}|2\.[12]|4\.[14]|5\.\d)")
_COPY = re.compile(
    r"^(?:received|return-path|dkim-signature):|^\W{0,20}(?:(?:this|below)[a-z ]{0,15} is a copy"
    r"|(?:original|unsent|returned) (?:message|mail)\b(?! was)|message (?:headers|text) follow)",
    re.M,
)
_SERVER = re.compile(
    r"daemon|post_?master|mailer|deliver|no-?reply|admin|bounce|\bndr\b|<>|^$", re.I
)
_UNDELIVERED = re.compile(
    r"undeliver|(?:not|n't|unable to) (?:be )?deliver|delivery (?:has )?fail|failure notice"
    r"|returned mail|unzustellbar|non remis|no se (?:puede|pudo) entregar|non recapitabile",
    re.I,
)
_FEEDBACK = re.compile(r"feedback-type: ?([\w-]+)")


def judge(raw: bytes) -> BounceKind:
    """What an automatic mail reports. The returned original is not read."""
    root = mime.parse(raw)
    notice, report, page, complaint = "", "", "", False
    with suppress(Problem):
        for part in mime.leaves(root):
            # Microsoft's complaints are the mail itself, with this header added.
            complaint = complaint or "x-hmxmroriginalrecipient" in part.headers
            # A gateway may wrap the whole bounce in a mail of its own.
            if (part.enclosed and report) or len(notice) + len(report) > _MAX_NOTICE:
                continue
            if part.kind.endswith(("delivery-status", "feedback-report")):
                report += part.text()[:_MAX_NOTICE].lower()
            elif part.kind == "text/plain" and not part.enclosed:
                notice += _COPY.split(part.text()[:_MAX_NOTICE].lower(), 1)[0] + "\n"
            elif part.kind == "text/html" and not (part.enclosed or page):
                page = part.text()[: 5 * _MAX_NOTICE]
        if page and not notice.strip():
            from gateway.message.html_text import to_text  # most bounces need not load lxml

            notice = _COPY.split(to_text(page)[:_MAX_NOTICE].lower(), 1)[0]
    if feedback := _FEEDBACK.search(report):  # RFC 5965
        complaint = feedback[1] not in ("auth-failure", "not-spam")
        return BounceKind.COMPLAINT if complaint else BounceKind.OTHER
    if complaint and not report:
        return BounceKind.COMPLAINT
    # An absent reader's "my old address is no longer valid" is not a server's word.
    by_server = _SERVER.search(root.get("from")) or _UNDELIVERED.search(
        one_line(root.get("subject"))
    )
    if not (report or by_server or _REPLY_CODE.search(notice) or _UNDELIVERED.search(notice)):
        return BounceKind.OTHER
    return _judge(_plain(report), _plain(notice))


def judge_reply(code: int, text: str) -> BounceKind:
    """What a relay's refusal means. It is our own, so its words count as if said at RCPT."""
    if code < 500:
        return BounceKind.OTHER
    return _judge(_plain(text[:_MAX_NOTICE].lower()), "rcpt")


def _plain(text: str) -> str:
    text = text.replace("mail from:", "mail from ")  # or the address would take the word with it
    return " ".join("@" if "@" in word or "://" in word else word[:80] for word in text.split())


def _says_missing(words: str) -> bool:
    return any(
        _MISSING.search(clause) and _ADDRESSEE.search(clause) and not _OF_SENDER.search(clause)
        for clause in _CLAUSE_END.split(words)
    )


def _judge(report: str, notice: str) -> BounceKind:
    """Status codes decide where they are specific, and otherwise the words do."""
    whole = f"{report} {notice}"
    # Beside a server's own diagnosis, the prose for people lists every possible cause.
    words = report if "diagnostic-code:" in report else whole
    statuses = set(_STATUS.findall(words))
    no_user = _NO_USER.search(words) or _says_missing(words)
    if _DELAY.search(words) and "action: failed" not in report:
        return BounceKind.OTHER
    if not no_user and (_FULL.search(words) or "5.2.2" in statuses):
        return BounceKind.OTHER
    if statuses & _DEAD:
        return BounceKind.OTHER if _POLICY.search(words) else BounceKind.DEAD
    if any(status.startswith("4") for status in statuses):
        return BounceKind.OTHER
    if statuses & {"5.2.3", "5.3.4"} or _TOO_LARGE.search(words):
        return BounceKind.TOO_LARGE
    if not all(map(_VAGUE.fullmatch, statuses)) or _POLICY.search(words) or _PASSING.search(words):
        return BounceKind.OTHER
    # Filters also answer "unknown user", but only once they have seen the mail.
    filtered = _AFTER_DATA.search(whole) and not _AT_RCPT.search(whole)
    dead = (no_user and not filtered) or _NO_ACCOUNT.search(words) or _NO_DOMAIN.search(words)
    return BounceKind.DEAD if dead else BounceKind.OTHER
