"""The headers of mail that goes to a list: RFC 2919, RFC 2369 and RFC 8058."""

from gateway.config import Settings


def list_headers(settings: Settings, list_name: str, token: str) -> dict[str, str]:
    archive = settings.archive
    headers = {
        "List-Id": f"<{list_name}.{archive.address.replace('@', '.')}>",
        "List-Unsubscribe": f"<mailto:{archive.address}?subject=cancel%20{token}>",
        "Precedence": "bulk",
    }
    if settings.web:
        headers["List-Unsubscribe"] += f", <{settings.web.url}/unsubscribe/{token}>"
        headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    return headers
