"""One thing that a mail asks for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ParsedCommand:
    """It can be stored, and carried out once it is confirmed."""

    command: str
    arguments: str = ""
    text: str = ""  # the body, for commands that read it
    guessed: bool = False  # from plain words
    category: str = ""  # from the address archive+CATEGORY@
    unused: tuple[str, ...] = ()  # lines and files of the mail that nothing accounts for
    unread: bool = False  # the mail says more than this command, which goes ahead all the same
    remark: str = ""  # the whole mail, if what more it says is for a person

    @property
    def line(self) -> str:
        return f"{self.command} {self.arguments}".strip()
