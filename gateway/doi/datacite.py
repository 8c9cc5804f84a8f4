"""A client of DataCite's REST API."""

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
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)  # what an odd answer raises


class DataCiteError(Exception):
    def __init__(self, reason: str, *, permanent: bool, affects_all: bool) -> None:
        super().__init__(" ".join(reason.split())[:500])
        self.permanent = permanent  # until a person acts
        self.affects_all = affects_all  # every other paper would fail as well


class DataCite:
    def __init__(self, settings: Doi, http: aiohttp.ClientSession) -> None:
        self._settings, self._http = settings, http

    async def target(self, doi: str) -> str | None:
        """Where a DOI leads, or None if it does not exist."""
        found = await self._record("GET", doi)
        return None if found is None else str(found.get("url") or "")

    async def put(self, doi: str, attributes: Json) -> None:
        """Create a DOI or update it. Doing so twice does no harm."""
        data = {"type": "dois", "attributes": {"doi": doi, **attributes}}
        state = (await self._record("PUT", doi, {"data": data}) or {}).get("state")
        if attributes["event"] == "publish" and state != "findable":
            reason = f"DataCite left it in the state {state}"
            raise DataCiteError(reason, permanent=True, affects_all=False)

    async def log_in(self) -> bool:
        """Ask for a token, since DataCite takes a GET with a wrong password as anonymous.

        False if the service gives no tokens, which registering does not need.
        """
        login = {"username": self._settings.repository, "password": self._password()}
        status, raw = await self._request("POST", "token", data=login | {"grant_type": "password"})
        if status not in (200, 404, 405, 501):
            raise _refusal(status, raw)
        return status == 200

    async def _record(self, method: str, doi: str, body: Json | None = None) -> Json | None:
        login = b64encode(f"{self._settings.repository}:{self._password()}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": _JSON_API}
        status, raw = await self._request(method, f"dois/{quote(doi)}", json=body, headers=headers)
        if (method, status) == ("GET", 404):
            return None
        if status in (200, 201):
            with suppress(*_MALFORMED):
                return dict(json.loads(raw)["data"]["attributes"])
        raise _refusal(status, raw)

    async def _request(self, method: str, path: str, **options: Any) -> tuple[int, bytes]:
        url, timeout = self._settings.url, aiohttp.ClientTimeout(REQUEST_SECONDS)
        try:
            async with self._http.request(
                method, f"{url}/{path}", allow_redirects=False, timeout=timeout, **options
            ) as response:
                return response.status, await response.read()
        except (aiohttp.ClientError, OSError) as error:
            reason = f"{url}: {str(error) or 'no answer'}"
            raise DataCiteError(reason, permanent=False, affects_all=True) from None

    def _password(self) -> str:
        try:
            return read_secret(self._settings.password_file, "password")
        except OperatorError as error:
            raise DataCiteError(str(error), permanent=True, affects_all=True) from None


async def check_login(settings: Doi) -> bool:
    async with aiohttp.ClientSession() as http:
        try:
            return await DataCite(settings, http).log_in()
        except DataCiteError as error:
            raise OperatorError(f"cannot log in as {settings.repository}: {error}") from None


def _refusal(status: int, raw: bytes) -> DataCiteError:
    said = ""
    with suppress(*_MALFORMED):
        said = "; ".join(
            ": ".join(str(error[part]) for part in ("source", "title") if error.get(part))
            for error in json.loads(raw)["errors"]
        )
    return DataCiteError(
        f"DataCite answered {status} {said}",
        permanent=status not in (408, 429) and status < 500,
        # A 500 may be caused by one record, and a 403 by one DOI under a former prefix.
        affects_all=status not in (400, 403, 404, 409, 413, 422, 500),
    )
