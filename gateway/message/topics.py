"""What a sent mail was about. It is kept with the mail's record, for a reply or a bounce."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ConfirmationRequest:
    token: str


@dataclass(frozen=True)
class RefusedCorrection:
    """An error in the answer to a draft, which still waits under this token."""

    token: str


@dataclass(frozen=True)
class PagedList:
    line: str  # the command that gives the next page


@dataclass(frozen=True)
class PaperFiles:
    size: int  # of the files in the largest mail of the answer
    ids: str


@dataclass(frozen=True)
class HeldFiles:
    size: int
    number: int


@dataclass(frozen=True)
class OwnSubmission:
    """A mail to an author about a submission that was held."""

    number: int
    category: str
    question: str = ""  # that a moderator asked in it


@dataclass(frozen=True)
class MissingPdf:
    id: str


@dataclass(frozen=True)
class RefereeVerdict:
    pass


@dataclass(frozen=True)
class Recommendations:
    """A mailing, or the answer to `recommend` or `like`."""


@dataclass(frozen=True)
class Farewell:
    """The reply to `forget`. Its record is erased as soon as it has left."""


Topic = (
    ConfirmationRequest
    | RefusedCorrection
    | PagedList
    | PaperFiles
    | HeldFiles
    | OwnSubmission
    | MissingPdf
    | RefereeVerdict
    | Recommendations
    | Farewell
)

#: Under the names that the database has for them.
TOPICS: dict[str, type[Topic]] = {
    "confirm": ConfirmationRequest,
    "refused correction": RefusedCorrection,
    "more": PagedList,
    "files": PaperFiles,
    "held files": HeldFiles,
    "submission": OwnSubmission,
    "no pdf": MissingPdf,
    "verdict": RefereeVerdict,
    "recommendations": Recommendations,
    "farewell": Farewell,
}
