"""Settings of the archive itself: its people, categories and mailing."""

from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, model_validator

from gateway.addresses import domain_of
from gateway.config.section import Section, key
from gateway.config.values import Address, ClockTime, Code, Domain, Location, Name, Weekday
from gateway.errors import Problem
from gateway.identifiers import checked_numbering
from gateway.licenses import USUAL, chosen, described


class Archive(Section):
    """The archive and the people who run it."""

    title = "archive"
    name: Name = key("Preprint Archive", "Its name, in mail and on pages.")
    address: Address = key("archive@localhost", "The address that people write to.")
    prefix: Code = key("preprint", "Papers are cited as PREFIX:2701.00001.")
    numbering: Annotated[str, AfterValidator(checked_numbering)] | None = key(
        None,
        "How papers are numbered, with {number} and {year}, {yy} or {month}. Unset: YYMM.NNNNN.",
        "{year}/{number:03}",
    )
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
    licenses: Annotated[list[Annotated[str, Field(pattern=r"\w")]], Field(min_length=1)] = key(
        USUAL, "What authors may write after License:. A link may follow a name."
    )
    default_license: str | None = key(
        None,
        "The one for a paper that names none, once its author has confirmed it. Unset: none.",
        "CC BY 4.0",
    )
    timezone: ZoneInfo = key("UTC", "The zone of every scheduled time.")
    templates: Location | None = key(None, "A folder of templates that override ours.", "overrides")

    @property
    def domain(self) -> str:
        return domain_of(self.address)

    @property
    def license_names(self) -> list[str]:
        return [described(entry).name for entry in self.licenses]

    @model_validator(mode="after")
    def _default_is_offered(self) -> Self:
        try:
            if self.default_license:
                chosen(self.default_license, self.licenses)
        except Problem:
            names = ", ".join(self.license_names)
            raise ValueError(f"default_license must be one of licenses: {names}") from None
        return self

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

    title = "categories"
    name: str = key("", "Its name.", "Glaciology")
    description: str = key(
        "",
        "Typical topics and words, which the classifier starts from.",
        "Glaciers, ice sheets, sea ice, snow, permafrost, ice cores and melt.",
    )
    moderators: list[Address] = key([], "They decide its held papers.", ["ice@example.org"])


class Mailing(Section):
    """The daily mailing."""

    title = "mailing"
    days: Annotated[list[Weekday], Field(min_length=1)] = key(
        ["mon", "tue", "wed", "thu", "fri"], "The days that it goes out."
    )
    time: ClockTime = key("20:00", "The time that it goes out.")
