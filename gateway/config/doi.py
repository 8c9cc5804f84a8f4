"""Settings of the registration of DOIs."""

import re
from typing import Annotated

from pydantic import AfterValidator

from gateway.config.section import Section, key
from gateway.config.values import Location


def _prefix(text: str) -> str:
    if not re.fullmatch(r"10\.[0-9]{4,9}", text.strip().rstrip("/")):
        raise ValueError('write the prefix that DataCite gave you, such as "10.12345"')
    return text.strip().rstrip("/")


def _suffix(text: str) -> str:
    if not re.fullmatch(r"(?:[A-Za-z0-9][-./\w]*)?\{id\}[-.\w]*", text, re.ASCII):
        raise ValueError('write {id} once, with letters, digits and - . _ /, such as "ice.{id}"')
    return text


def _repository(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+", text.strip(), re.ASCII):
        raise ValueError('write the ID of your repository account, such as "ABCD.EFGHIJ"')
    return text.strip()


def _api(text: str) -> str:
    loopback = r"http://(?:127\.0\.0\.1|localhost|\[::1\])(?::[0-9]+)?"
    if not re.fullmatch(rf"(?:https://[^\s/?#@]+|{loopback})(?:/[^\s?#]*)?", text):
        raise ValueError("write an https:// address, since the password goes there")
    return text.rstrip("/")


class Doi(Section):
    """A DOI from DataCite for each paper. Without this section, nothing is registered."""

    title = "doi"
    prefix: Annotated[str, AfterValidator(_prefix)] = key("", "Your DOI prefix.", "10.12345")
    repository: Annotated[str, AfterValidator(_repository)] = key(
        "", "The ID of your DataCite repository account.", "ABCD.EFGHIJ"
    )
    password_file: Location = key("doi-password", "Holds its password.")
    suffix: Annotated[str, AfterValidator(_suffix)] = key(
        "{id}", "What follows the prefix in a new DOI.", "ice.{id}"
    )
    imported: bool = key(
        False, "Register imported papers too, and take over their DOIs under your prefix."
    )
    url: Annotated[str, AfterValidator(_api)] = key(
        "https://api.datacite.org", "DataCite's REST API."
    )
