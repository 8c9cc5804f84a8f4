"""The headers of mail that goes to a list: RFC 2919, RFC 2369 and RFC 8058."""

from functools import cache
from urllib.parse import urlsplit

from gateway.config import Settings
from gateway.config.web import is_public


def list_headers(settings: Settings, list_name: str, token: str) -> dict[str, str]:
    archive = settings.archive
    headers = {
        "List-Id": f"<{list_name}.{archive.address.replace('@', '.')}>",
        "List-Unsubscribe": f"<mailto:{archive.address}?subject=cancel%20{token}>",
        "Precedence": "bulk",
    }
    if settings.web and offers_one_click(settings.web.url):
        headers["List-Unsubscribe"] += f", <{settings.web.url}/unsubscribe/{token}>"
        headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    return headers


@cache
def offers_one_click(url: str) -> bool:
    """The reader's mail provider posts to the link, so it must be public, and HTTPS."""
    return is_public(url) and urlsplit(url).scheme == "https"
