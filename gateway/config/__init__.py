"""The settings. Each key's description is also its comment in config.toml and its line of docs."""

import tomllib
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import ValidationError, model_validator

from gateway.addresses import domain_of, for_wire
from gateway.config.archive import Archive, Category, Mailing
from gateway.config.doi import Doi
from gateway.config.mail import Auth, Limits, Mailbox, OAuth, Relay, Smtp
from gateway.config.models import Learning, Referee, Usage
from gateway.config.section import Section, key
from gateway.config.values import Code
from gateway.config.web import Web, is_public
from gateway.errors import OperatorError
from gateway.taxonomy import Taxonomy, arxiv_categories, arxiv_names, group_of, within

DAY = 86_400
_ADVICE = {  # by pydantic's type of error
    "list_type": 'write a list in brackets, such as ["one", "another"], even if there is only one',
    "model_type": "write this as a heading in brackets, with its keys on the lines below",
}


def _nearest_code(code: str) -> str:
    codes = {known.lower(): known for known in arxiv_names()}
    return codes[get_close_matches(code.lower(), codes, n=1, cutoff=0)[0]]


SECTIONS: dict[str, type[Section]] = {
    section.title: section
    for section in (
        Archive,
        Smtp,
        Mailbox,
        Relay,
        OAuth,
        Auth,
        Limits,
        Mailing,
        Usage,
        Learning,
        Referee,
        Web,
        Doi,
        Category,
    )
}


class Settings(Section):
    archive: Archive = key({}, "")
    smtp: Smtp = key({}, "")
    mailbox: Mailbox | None = None
    relay: Relay | None = None
    oauth: OAuth | None = None
    auth: Auth = key({}, "")
    limits: Limits = key({}, "")
    mailing: Mailing = key({}, "")
    usage: Usage = key({}, "")
    learning: Learning = key({}, "")
    referee: Referee = key({}, "")
    web: Web | None = None
    doi: Doi | None = None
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

    def moderates(self, address: str, categories: tuple[str, ...] | None = None) -> bool:
        if address not in self._all_moderators:
            return False
        if categories is None or address in self.general_moderators:
            return True
        return any(address in self.moderators_of(code) for code in categories)

    @cached_property
    def _all_moderators(self) -> frozenset[str]:
        return frozenset(self.general_moderators).union(*map(self.moderators_of, self.categories))

    @property
    def general_moderators(self) -> list[str]:
        return self.archive.moderators or self.archive.operators

    @cached_property
    def hostname(self) -> str:
        """Our name in SMTP greetings."""
        return self.smtp.hostname or domain_of(for_wire(self.archive.address))

    @property
    def files_dir(self) -> Path:
        return self.archive.data_dir / "files"

    @cached_property
    def spool_dir(self) -> Path:
        return self.archive.data_dir / "spool"

    @property
    def database(self) -> Path:
        return self.archive.data_dir / "archive.db"

    @property
    def models_dir(self) -> Path:
        return self.archive.data_dir / "models"

    @property
    def sentence_model(self) -> Path:
        return self.learning.sentence_model or self.models_dir / "sentences"

    @model_validator(mode="after")
    def _has_oauth(self) -> Self:
        for server in (self.mailbox, self.relay):
            if server and server.login == "xoauth2" and not self.oauth:
                raise ValueError(f'{server.title}.login = "xoauth2" needs the section [oauth]')
        return self

    @model_validator(mode="after")
    def _dois_lead_somewhere(self) -> Self:
        if self.doi and not (self.web and is_public(self.web.url)):
            raise ValueError("[doi] needs a public web.base_url, since each DOI leads to a page")
        return self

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
        spelt: dict[str, str] = {}
        for code in self.taxonomy.names:
            if spelt.setdefault(code.lower(), code) != code:
                raise ValueError(
                    f"the categories {spelt[code.lower()]} and {code} differ only in case"
                )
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
    except tomllib.TOMLDecodeError as error:
        raise OperatorError(
            f"{path}: {error}. Write each setting once, under its [section],"
            ' as key = "text", with straight quotes and ordinary spaces'
        ) from None
    except OSError as error:
        raise OperatorError(f"{path}: {error}") from None
    except ValidationError as error:
        faults = [
            (
                str(path),
                ".".join(map(str, fault["loc"])).removesuffix(".[key]"),
                _ADVICE.get(fault["type"]) or fault["msg"].removeprefix("Value error, "),
            )
            for fault in error.errors()
        ]
        raise OperatorError("\n".join(": ".join(filter(None, f)) for f in faults)) from None
