"""A paper gets only a licence that its author named, or was shown and agreed to."""

from gateway import licenses
from gateway.archive.papers import Metadata
from gateway.config.archive import Archive
from gateway.errors import Problem


def settle(
    given: dict[str, str], archive: Archive, earlier: Metadata | None
) -> tuple[dict[str, str], str]:
    """The fields with the licence under its listed name; and the default, if that was taken.

    A new version keeps its paper's licence, or its lack of one, even if the settings have changed.
    """
    written = " ".join(given.get("license", "").split())
    if written and not (earlier and written == earlier.license):
        return given | {"license": licenses.chosen(written, archive.licenses)}, ""
    if earlier or not archive.default_license:
        return given, ""
    default = licenses.chosen(archive.default_license, archive.licenses)
    return given | {"license": default}, default


def refuse_change(before: Metadata, after: Metadata) -> None:
    """For a change that is made by a moderator who does not own the paper."""
    if after.license != before.license:
        raise Problem("licenses.not_yours")
