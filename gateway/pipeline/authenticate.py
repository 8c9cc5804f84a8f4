"""Step 2: whom each command speaks for, and what it means in reply to mail of ours."""

from dataclasses import replace

from gateway.commands.registry import COMMANDS, FOLLOW_UPS, Who
from gateway.commands.request import Request, Task
from gateway.message.authentication import Trust
from gateway.message.command import ParsedCommand
from gateway.message.parsing import Message
from gateway.pipeline.parse_commands import subject_command
from gateway.queue.inbox import IncomingMail
from gateway.queue.outbox import Thread
from gateway.site import Site
from gateway.store.database import Database, Db


async def authenticate(
    site: Site,
    database: Database,
    mail: IncomingMail,
    message: Message,
    thread: Thread,
    parsed: list[ParsedCommand],
    now: int,
) -> dict[ParsedCommand, Task]:
    trust = _trust_in(site, mail, message, thread)
    tasks = {p: Task(site, now, message, message.sender, trust, p, thread) for p in parsed}
    if any(p.guessed or COMMANDS[p.command].in_context for p in parsed):
        return await database.read(lambda db: {p: _in_context(db, t) for p, t in tasks.items()})
    return tasks


def _trust_in(site: Site, mail: IncomingMail, message: Message, thread: Thread) -> Trust:
    """A server's dmarc=pass does not say that To was signed.

    So a reply to someone else, under a Subject of that person's choosing, may be resent to us.
    """
    trust = mail.trust or Trust.SUSPECT
    by_server = mail.peer_trusted and site.settings.auth.trusted_authserv_id
    answers_us = thread.is_from_recipient(message.sender)
    asked = (
        by_server
        and message.prefixed
        and not answers_us
        and subject_command(message, site.settings)
    )
    if asked and COMMANDS[asked.command].changes:
        return min(trust, Trust.UNPROVEN)
    return trust


def _in_context(db: Db, task: Task) -> Task:
    """What a command means, given its token, the mail that it follows, and its sender's rights."""
    parsed, command = task.parsed, COMMANDS[task.parsed.command]
    about = task.thread.parent.about if task.thread.parent else None
    follow_up = FOLLOW_UPS.get(type(about)) if about and parsed.guessed else None
    if follow_up and (meant := follow_up(db, task, about)) is not task:
        return meant
    if (
        parsed.guessed
        and command.who not in (Who.ANYONE, Who.PROVEN)
        and not command.is_open_to(Request(**vars(task), db=db))
    ):
        return replace(
            task, parsed=ParsedCommand("none", text=task.message.with_subject, guessed=True)
        )
    return command.in_context(db, task) if command.in_context else task
