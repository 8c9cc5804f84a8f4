"""Access tokens for XOAUTH2, got with a refresh token (RFC 6749 section 6)."""

import hashlib
import json
import threading
import time
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import ProxyHandler, build_opener

from gateway.config import Settings
from gateway.config.mail import OAuth
from gateway.config.values import is_loopback
from gateway.durable import write_durably
from gateway.errors import OperatorError
from gateway.transport.login import read_secret

TIMEOUT = 30
_SPARE_SECONDS = 120  # of a token's life that are left unused

_lock = threading.Lock()  # the relay's connections and the mailbox's share one token
_tokens: dict[Path, tuple[str, float]] = {}  # by data directory, with when each runs out


def access_token(settings: Settings) -> str:
    """Blocks. Raises OperatorError if the provider refuses, and OSError if it does not answer."""
    assert settings.oauth
    folder = settings.archive.data_dir
    with _lock:
        token, until = _tokens.get(folder, ("", 0.0))
        if time.monotonic() >= until:
            token, seconds = _refresh(settings.oauth, folder)
            _tokens[folder] = token, time.monotonic() + seconds - _SPARE_SECONDS
        return token


def discard(settings: Settings) -> None:
    """A server has refused the token, so the next login gets a new one."""
    _tokens.pop(settings.archive.data_dir, None)


def _refresh(oauth: OAuth, folder: Path) -> tuple[str, float]:
    """Providers may replace the refresh token. Ours is kept until the operator's file changes."""
    given = read_secret(oauth.refresh_token_file, "refresh token")
    origin, kept = hashlib.sha256(given.encode()).hexdigest(), folder / "refresh-token"
    current = given
    with suppress(FileNotFoundError):
        replaces, _, successor = kept.read_text().partition(" ")
        current = successor if replaces == origin else given
    form = {"grant_type": "refresh_token", "refresh_token": current, "client_id": oauth.client_id}
    if oauth.client_secret_file:
        form["client_secret"] = read_secret(oauth.client_secret_file, "client secret")
    answer = _post(oauth.token_url, form)
    if (successor := str(answer.get("refresh_token") or current)) != current:
        write_durably(kept, [f"{origin} {successor}".encode()])
    seconds = str(answer.get("expires_in"))
    return str(answer["access_token"]), int(seconds) if seconds.isdecimal() else 0


def _post(url: str, form: dict[str, str]) -> dict[str, object]:
    opener = build_opener(ProxyHandler({} if is_loopback(urlsplit(url).hostname or "") else None))
    try:
        try:
            response = opener.open(url, urlencode(form).encode(), TIMEOUT)
        except HTTPError as refusal:
            if refusal.code >= 500 or refusal.code == 429:
                raise
            response = refusal
        with response:
            body = response.read(100_000)
    except (OSError, HTTPException) as error:
        raise ConnectionError(f"{url}: {error}") from error
    answer = {}
    with suppress(ValueError, TypeError):
        answer = dict(json.loads(body))
    if not answer.get("access_token"):
        said = " ".join(str(answer[key]) for key in ("error", "error_description") if key in answer)
        raise OperatorError(f"{url} gave no access token: {said or response.status}")
    return answer
