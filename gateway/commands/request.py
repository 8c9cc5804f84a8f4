"""What a command is given, and what it gives back."""

from dataclasses import dataclass
from typing import Any

from gateway.archive.papers import Paper
from gateway.commands.allowances import Allowance
from gateway.commands.models import Models
from gateway.commands.workbench import Workbench
from gateway.config import Settings
from gateway.message.compose import FileSlice
from gateway.site import Site
from gateway.store.database import Db
from gateway.store.files import File


@dataclass(frozen=True)
class Order:
    """One thing that a sender asked for. It can be stored, and carried out once confirmed."""

    command: str
    arguments: str = ""
    text: str = ""  # the body, for commands that read it
    guessed: bool = False
    category: str = ""  # from the address archive+CATEGORY@
    files: tuple[File, ...] | None = None  # None until the attachments are saved
    corrections: tuple[tuple[str, str], ...] = ()  # fields from the author's later answers
    shown: bool = False  # the author has seen what was read from the files
    choices: tuple[str, ...] = ()  # the categories that the author was offered
    stage: str = "yes"  # which kind of answer a stored order waits for

    @property
    def line(self) -> str:
        return f"{self.command} {self.arguments}".strip()


@dataclass(frozen=True)
class Request:
    db: Db
    site: Site
    models: Models
    now: int
    sender: str
    order: Order
    allowance: Allowance
    bench: Workbench
    message_id: str = ""
    proven: bool = False  # it does come from `sender`
    confirmed: bool = False  # `sender` has said yes to this very order
    from_shell: bool = False

    @property
    def settings(self) -> Settings:
        return self.site.settings

    @property
    def certain(self) -> bool:
        """Neither the sender nor the meaning is in doubt."""
        return self.confirmed or (self.proven and not self.order.guessed)


@dataclass(frozen=True)
class Use:
    """A use of a paper, logged if the reply is sent."""

    paper: Paper
    form: str  # "abs", "bib", or "files", which alone is a download


class Reply:
    """templates/replies/TEMPLATE.txt with its values, and what goes with it."""

    def __init__(
        self,
        template: str,
        /,
        *,
        status: str = "ok",
        paper: Paper | None = None,
        files: tuple[FileSlice, ...] = (),
        uses: tuple[Use, ...] = (),
        about: str = "",  # kept with the sent mail, for a reply to it or its bounce
        command: str = "",  # for X-Gateway-Command, where the Subject does not name it
        **values: Any,
    ) -> None:
        self.template, self.status, self.paper, self.files = template, status, paper, files
        self.uses, self.about, self.command, self.values = uses, about, command, values


Replies = Reply | list[Reply]
