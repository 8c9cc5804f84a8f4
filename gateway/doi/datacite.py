"""The two requests to DataCite's REST API that registration needs."""

import json
from base64 import b64encode
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import aiohttp

from gateway.config.doi import Doi
from gateway.doi.record import Json
from gateway.errors import OperatorError
from gateway.transport.login import read_secret

REQUEST_SECONDS = 60
_JSON_API = "application/vnd.api+json"


class Failure(Exception):
    """`lasting` if a person must act; `general` if every other paper would fail as well."""

    def __init__(self, reason: str, *, lasting: bool, general: bool) -> None:
        super().__init__(" ".join(reason.split())[:500])
        self.lasting, self.general = lasting, general


def password(settings: Doi) -> str:
    return read_secret(settings.password_file, "password")


class DataCite:
    def __init__(self, settings: Doi, http: aiohttp.ClientSession) -> None:
        self._settings, self._http = settings, http

    async def target(self, doi: str) -> str | None:
        """Where a DOI leads, or None if it does not exist."""
        found = await self._request("GET", doi)
        return None if found is None else str(found.get("url") or "")

    async def put(self, doi: str, attributes: Json) -> None:
        """Create a DOI or update it. Doing so twice does no harm."""
        data = {"type": "dois", "attributes": {"doi": doi, **attributes}}
        state = (await self._request("PUT", doi, {"data": data}) or {}).get("state")
        if attributes["event"] == "publish" and state != "findable":
            raise Failure(f"DataCite left it in the state {state}", lasting=True, general=False)

    async def _request(self, method: str, doi: str, body: Json | None = None) -> Json | None:
        settings = self._settings
        try:
            login = b64encode(f"{settings.repository}:{password(settings)}".encode()).decode()
        except (OperatorError, OSError) as error:
            raise Failure(str(error), lasting=True, general=True) from None
        try:
            async with self._http.request(
                method,
                f"{settings.url}/dois/{quote(doi)}",
                data=body and json.dumps(body),
                headers={"Authorization": f"Basic {login}", "Content-Type": _JSON_API},
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(REQUEST_SECONDS),
            ) as response:
                status, raw = response.status, await response.read()
        except (aiohttp.ClientError, OSError) as error:
            reason = f"{settings.url}: {str(error) or 'no answer'}"
            raise Failure(reason, lasting=False, general=True) from None
        if (method, status) == ("GET", 404):
            return None
        said = ""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            answer = json.loads(raw)
            if status in (200, 201):
                return dict(answer["data"]["attributes"])
            said = "; ".join(map(_error, answer["errors"]))
        busy = status in (408, 429) or status >= 500
        # A 500 may be one record's doing, and a 403 that of one DOI under a former prefix.
        general = status not in (400, 403, 404, 409, 413, 422, 500)
        raise Failure(f"DataCite answered {status} {said}", lasting=not busy, general=general)


def _error(error: Any) -> str:
    return ": ".join(str(error[part]) for part in ("source", "title") if error.get(part))
