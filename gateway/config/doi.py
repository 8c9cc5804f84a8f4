"""Settings of the registration of DOIs."""

from typing import Annotated

from pydantic import AfterValidator

from gateway.config.section import Section, key
from gateway.config.values import Location, matching

_NO_LAST_SLASH = AfterValidator(lambda text: text.rstrip("/"))
_PREFIX = matching(r"10\.[0-9]{4,9}/*", 'write the prefix from DataCite, such as "10.12345"')
_REPOSITORY = matching(
    r"(?a)[\w.-]+", 'write the ID of your repository account, such as "ABCD.EFGHIJ"'
)
_SUFFIX = matching(
    r"(?a)(?:[A-Za-z0-9][-./\w]*)?\{id\}[-.\w]*",
    'write {id} once, with letters, digits and - . _ /, such as "ice.{id}"',
)
_LOOPBACK = r"http://(?:127\.0\.0\.1|localhost|\[::1\])(?::[0-9]+)?"
_API = matching(
    rf"(?:https://[^\s/?#@]+|{_LOOPBACK})(?:/[^\s?#]*)?",
    "write an https:// address, since the password goes there",
)


class Doi(Section):
    """A DOI from DataCite for each paper. Without this section, nothing is registered."""

    title = "doi"
    prefix: Annotated[str, _PREFIX, _NO_LAST_SLASH] = key("", "Your DOI prefix.", "10.12345")
    repository: Annotated[str, _REPOSITORY] = key(
        "", "The ID of your DataCite repository account.", "ABCD.EFGHIJ"
    )
    password_file: Location = key("doi-password", "Holds its password.")
    suffix: Annotated[str, _SUFFIX] = key(
        "{id}", "What follows the prefix in a new DOI.", "ice.{id}"
    )
    imported: bool = key(
        False, "Register imported papers too, and take over their DOIs under your prefix."
    )
    url: Annotated[str, _API, _NO_LAST_SLASH] = key(
        "https://api.datacite.org", "DataCite's REST API."
    )
