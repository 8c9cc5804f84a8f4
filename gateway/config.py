"""The settings. Each key's description is also its comment in config.toml and its line of docs."""

import tomllib
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)

from gateway.config_values import (
    Address,
    ClockTime,
    Code,
    DnsServer,
    Domain,
    Location,
    Network,
    Port,
    UrlPattern,
    Weekday,
)
from gateway.errors import OperatorError
from gateway.taxonomy import Taxonomy, arxiv_categories, arxiv_names, group_of, within

DAY = 86_400
MB = 1_000_000


def key(default: object, description: str, example: object = None) -> Any:
    return Field(default, description=description, examples=[example] if example else None)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, validate_default=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"unknown key {name!r}; did you mean {_nearest(name, cls)}?")
        return given


def _nearest(name: str, section: type[Section]) -> str:
    homes = [f"[{title}]" for title, other in SECTIONS.items() if name in other.model_fields]
    if homes:
        return f"to put it under {' or '.join(homes)}"
    return repr(get_close_matches(name.lower(), section.model_fields, n=1, cutoff=0)[0])


def _nearest_code(code: str) -> str:
    codes = {known.lower(): known for known in arxiv_names()}
    return codes[get_close_matches(code.lower(), codes, n=1, cutoff=0)[0]]


class Archive(Section):
    """The archive and the people who run it."""

    name: Annotated[str, Field(pattern=r"\S")] = key(
        "Preprint Archive", "Its name, in mail and on pages."
    )
    address: Address = key("archive@localhost", "The address that people write to.")
    prefix: Code = key("preprint", "Papers are cited as PREFIX:2701.00001.")
    data_dir: Location = key("var", "Holds the database, the papers' files and the models.")
    operators: list[Address] = key(["operator@localhost"], "They get reports, comments and alarms.")
    moderators: list[Address] = key(["moderator@localhost"], "They decide held papers.")
    endorsed_domains: list[Domain] = key(
        ["localhost"], "First papers from these domains and their subdomains are not held."
    )
    arxiv_categories: list[str] | None = key(
        None,
        "The part of arXiv's taxonomy to keep. Unset: all of it, or none if you define your own.",
        ["math", "hep-th", "cs.LG"],
    )
    timezone: ZoneInfo = key("UTC", "The zone of every scheduled time.")
    templates: Location | None = key(None, "A folder of templates that override ours.", "overrides")

    @property
    def domain(self) -> str:
        return self.address.rpartition("@")[2]

    @model_validator(mode="after")
    def _staffed(self) -> Self:
        if not self.operators:
            raise ValueError("operators needs at least one address")
        if self.address in self.operators + self.moderators:
            raise ValueError("the archive's own address cannot be an operator or a moderator")
        if self.prefix.lower() == "arxiv":
            raise ValueError("the prefix arXiv is kept for imported papers")
        return self


class Category(Section):
    """A category of your own; or, under one of arXiv's codes, its moderators."""

    name: str = key("", "Its name.", "Glaciology")
    description: str = key(
        "",
        "Typical topics and words, which the classifier starts from.",
        "Glaciers, ice sheets, sea ice, snow, permafrost, ice cores and melt.",
    )
    moderators: list[Address] = key([], "They decide its held papers.", ["ice@example.org"])


class Smtp(Section):
    """Where mail comes in. A socket from systemd takes the place of host and port."""

    host: str = key("127.0.0.1", "The address to listen on.")
    port: Port = key(8025, "The port to listen on.")
    protocol: Literal["smtp", "lmtp"] = key("smtp", '"smtp", or "lmtp" behind a mail server.')
    socket: Location | None = key(None, "A Unix socket to listen on instead.", "lmtp.sock")
    hostname: str | None = key(None, "The name in the greeting. Unset: the archive's domain.", "mx")
    certificate: Location | None = key(None, "A PEM chain, which turns on STARTTLS.", "chain.pem")
    private_key: Location | None = key(None, "Its key, if in another file.", "key.pem")


class Relay(Section):
    """Where mail goes out. Without this section, it is written to the Maildir DATA_DIR/sent."""

    host: str = key("127.0.0.1", "The relay, which looks up MX records and signs with DKIM.")
    port: Port = key(25, "Its port.")
    tls: Literal["auto", "starttls", "implicit"] = key(
        "auto", '"starttls" or "implicit". "auto": implicit on port 465, none on loopback.'
    )
    ca_file: Location | None = key(None, "Authorities to trust, if not the system's.", "ca.pem")
    username: str | None = key(None, "The login, if one is needed.", "archive")
    password_file: Location | None = key(
        None, "Holds the password. Unset: the systemd credential relay-password.", "password"
    )
    connections: PositiveInt = key(4, "Connections to keep open at most.")


class Auth(Section):
    """Whose From is believed without a confirmation."""

    verify_dkim: bool = key(True, "Check DKIM signatures: the only cause of DNS look-ups.")
    trusted_authserv_id: str | None = key(
        None, "Believe Authentication-Results headers under this name.", "mx.example.org"
    )
    trusted_peers: list[Network] = key(
        ["127.0.0.0/8", "::1"], "Your own mail servers: believed, and exempt from limits per peer."
    )
    resolver: DnsServer | None = key(None, "A DNS server, if not the system's.", "127.0.0.1:53")


class Limits(Section):
    """What one sender, or all strangers together, may cost."""

    replies_per_day: PositiveInt = key(
        200, "To one proven address. Other allowances and the loop guards scale with it."
    )
    message_bytes: PositiveInt = key(75 * MB, "The largest mail taken: room for a 50 MB paper.")
    reply_bytes: Annotated[int, Field(ge=20_000)] = key(
        10 * MB, "The largest mail sent. Larger papers go as links, or in parts."
    )
    unconfirmed_bytes: PositiveInt = key(1000 * MB, "Disk for all unconfirmed submissions.")
    connections: PositiveInt = key(200, "Incoming connections at once.")
    connections_per_peer: PositiveInt = key(10, "Those from one untrusted peer.")
    messages_per_minute: PositiveInt = key(120, "From one untrusted peer.")
    free_bytes: PositiveInt = key(200 * MB, "Mail is deferred while less disk than this is free.")


class Mailing(Section):
    """The daily mailing."""

    days: Annotated[list[Weekday], Field(min_length=1)] = key(
        ["mon", "tue", "wed", "thu", "fri"], "The days that it goes out."
    )
    time: ClockTime = key("20:00", "The time that it goes out.")


class Usage(Section):
    """Counting and forecasting downloads."""

    forecast_days: PositiveInt = key(60, "A forecast is of the downloads in a paper's first days.")
    abstract_urls: list[UrlPattern] = key(
        ["/abs/{id}"], "Paths in imported access logs that show an abstract. * is any file name."
    )
    full_text_urls: list[UrlPattern] = key(
        ["/pdf/{id}", "/src/{id}", "/src/{id}/*", "/e-print/{id}", "/ps/{id}", "/html/{id}"],
        "Those that are downloads. {id} may end in a version and in .pdf.",
    )


class Learning(Section):
    """Refitting the models."""

    dask_scheduler: str | None = key(
        None, "Fit on this Dask cluster; needs the dask extra.", "tcp://127.0.0.1:8786"
    )
    memory_bytes: PositiveInt = key(12_000 * MB, "The address space that a job may take.")


class Referee(Section):
    """The keyword referee, a parody of peer review."""

    enforce: bool = key(False, "Let it reject submissions.")
    keywords: Location | None = key(None, "Your own keyword file.", "keywords.txt")


class Web(Section):
    """Read-only pages. Without this section, no HTTP port is opened."""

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


SECTIONS: dict[str, type[Section]] = {
    "archive": Archive,
    "smtp": Smtp,
    "relay": Relay,
    "auth": Auth,
    "limits": Limits,
    "mailing": Mailing,
    "usage": Usage,
    "learning": Learning,
    "referee": Referee,
    "web": Web,
    "categories": Category,
}


class Settings(Section):
    archive: Archive = key({}, "")
    smtp: Smtp = key({}, "")
    relay: Relay | None = None
    auth: Auth = key({}, "")
    limits: Limits = key({}, "")
    mailing: Mailing = key({}, "")
    usage: Usage = key({}, "")
    learning: Learning = key({}, "")
    referee: Referee = key({}, "")
    web: Web | None = None
    categories: dict[Code, Category] = key({}, "")

    @cached_property
    def taxonomy(self) -> Taxonomy:
        own = {c: entry.name or c for c, entry in self.categories.items() if c not in arxiv_names()}
        kept = self.archive.arxiv_categories
        if kept is None:
            kept = [c for c in self.categories if c not in own] if own else arxiv_categories()
        codes = [code for code in arxiv_categories() if any(within(code, k) for k in kept)]
        return Taxonomy({code: arxiv_names()[code] for code in codes} | own)

    @property
    def descriptions(self) -> dict[str, str]:
        """What the classifier is told about each category: its name, then any description."""
        return {
            code: f"{name}. {self.categories[code].description}"
            if code in self.categories
            else name
            for code, name in self.taxonomy.categories.items()
        }

    def moderators_of(self, category: str) -> list[str]:
        for code in (category, group_of(category)):
            if code in self.categories and self.categories[code].moderators:
                return self.categories[code].moderators
        return self.general_moderators

    @property
    def general_moderators(self) -> list[str]:
        return self.archive.moderators or self.archive.operators

    @property
    def database(self) -> Path:
        return self.archive.data_dir / "archive.db"

    @property
    def models_dir(self) -> Path:
        return self.archive.data_dir / "models"

    @model_validator(mode="after")
    def _has_categories(self) -> Self:
        for code in self.archive.arxiv_categories or ():
            if code not in arxiv_names():
                near = _nearest_code(code)
                raise ValueError(
                    f"archive.arxiv_categories has no {code!r}; did you mean {near!r}?"
                )
        for code, entry in self.categories.items():
            if code not in arxiv_names() and not (entry.name or entry.description):
                near = _nearest_code(code)
                raise ValueError(f"categories.{code} needs a name; or did you mean {near!r}?")
        if not self.taxonomy.categories:
            raise ValueError("keep some of archive.arxiv_categories, or define [categories.CODE]")
        return self


def load(path: Path) -> Settings:
    """Read a settings file. Every fault is reported with its place."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Settings.model_validate(table, context=path.parent)
    except FileNotFoundError:
        raise OperatorError(f"{path} does not exist; `gateway init DIR` writes one") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise OperatorError(f"{path}, line {line}: not UTF-8; save the file as UTF-8") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise OperatorError(f"{path}: {error}") from None
    except ValidationError as error:
        faults = [
            (
                str(path),
                ".".join(map(str, fault["loc"])),
                fault["msg"].removeprefix("Value error, "),
            )
            for fault in error.errors()
        ]
        raise OperatorError("\n".join(": ".join(filter(None, f)) for f in faults)) from None
