"""Step 3: a command's arguments and its slow work, with no lock held."""

from dataclasses import replace

from gateway.commands.registry import COMMANDS
from gateway.commands.request import NoReply, Task
from gateway.errors import Problem
from gateway.message.authentication import Trust
from gateway.submission import uploads
from gateway.submission.preparer import Preparer


async def prepare(work: Preparer, task: Task) -> Task:
    command = COMMANDS[task.parsed.command]
    if task.trust is Trust.SUSPECT:
        return replace(task, result=NoReply.SUSPECT)
    if task.result:
        return task
    try:
        if task.message.problem:
            raise task.message.problem
        arguments = command.read_arguments(task)
        if task.confirmation and await task.site.files.damaged(f.digest for f in task.upload.files):
            raise Problem("files.upload_damaged")
        if command.takes_files and (attached := await work.attachments()):
            files = uploads.merged(task.upload.files, attached)
            task = replace(task, upload=replace(task.upload, files=files, reading=None))
    except Problem as problem:
        return replace(task, result=problem)
    try:
        prepared = await command.prepare(work, task, *arguments) if command.prepare else None
    except Problem as problem:
        prepared = problem  # which is told only to a sender who has the right to the command
    doubtful = bool(task.parsed.unused) or command.doubtful(task, *arguments)
    return replace(task, arguments=arguments, doubtful=doubtful, prepared=prepared)
