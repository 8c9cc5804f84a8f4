"""Short secrets that survive wrapping, retyping and changes of case."""

import re
import secrets

# No vowels and a digit first, so a token is never a word, nor a word a token. About 75 bits.
_DIGITS = "23456789"
_ALPHABET = "bcdfghjkmnpqrstvwxz" + _DIGITS
TOKEN = re.compile(rf"(?<![^\W_])[{_DIGITS}][{_ALPHABET}]{{15}}(?![^\W_])", re.I)


def new_token() -> str:
    return secrets.choice(_DIGITS) + "".join(secrets.choice(_ALPHABET) for _ in range(15))


def token_in(text: str) -> str | None:
    found = TOKEN.search(text)
    return found[0].lower() if found else None
