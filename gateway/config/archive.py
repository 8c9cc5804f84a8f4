"""Settings of the archive itself: its people, categories, mailing and pages."""

from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    Field,
    model_validator,
)

from gateway.config.section import Section, key
from gateway.config.values import (
    Address,
    ClockTime,
    Code,
    Domain,
    Location,
    Weekday,
)
from gateway.identifiers import checked_numbering


class Archive(Section):
    """The archive and the people who run it."""

    title = "archive"
    name: Annotated[str, Field(pattern=r"\S")] = key(
        "Preprint Archive", "Its name, in mail and on pages."
    )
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
