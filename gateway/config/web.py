"""Settings of the web pages."""

from typing import Annotated

from pydantic import Field

from gateway.config.section import Section, key
from gateway.config.values import Network, Port


class Web(Section):
    """Read-only pages. Without this section, no HTTP port is opened."""

    title = "web"
    host: str = key("127.0.0.1", "The address to listen on.")
    port: Port = key(8080, "The port to listen on.")
    base_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = key(
        None, "The public address of the pages. Unset: http://HOST:PORT.", "https://example.org"
    )
    trusted_proxies: list[Network] = key(
        [], "Proxies whose X-Forwarded-For is believed.", ["127.0.0.1"]
    )

    @property
    def url(self) -> str:
        return (self.base_url or f"http://{self.host}:{self.port}").rstrip("/")
