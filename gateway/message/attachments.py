"""Shares files out over as many mails as they need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.errors import Problem
from gateway.message import compose
from gateway.message.compose import FileSlice
from gateway.store.files import File

MAX_PARTS = 100
PER_FILE = 1500  # what its MIME headers and its line in the text may take


@dataclass(frozen=True)
class AttachmentPlan:
    parcels: tuple[tuple[FileSlice, ...], ...] = ((),)  # the attachments of each mail
    cut: tuple[tuple[FileSlice, tuple[str, ...]], ...] = ()  # each cut file, and its pieces' names

    @property
    def largest(self) -> int:
        return max(sum(file.size for file in parcel) for parcel in self.parcels)


def fits(sizes: list[int], mail_bytes: int) -> bool:
    return sum(sizes) + PER_FILE * len(sizes) <= compose.room(mail_bytes)


def pack(files: Sequence[File], mail_bytes: int) -> AttachmentPlan:
    """Only a file that fits no mail is cut, into NAME.001, NAME.002 and so on."""
    step = max(compose.room(mail_bytes) - PER_FILE, PER_FILE)
    if sum(file.size for file in files) > step * MAX_PARTS:
        raise Problem("requests.many_parts", most=MAX_PARTS)
    parcels: list[list[FileSlice]] = [[]]
    cut = []
    for file in (FileSlice(f.name, f.digest, f.size) for f in files):
        pieces = [file]
        if file.size > step:
            pieces = [
                replace(file, name=f"{file.name}.{n:03}", offset=at, size=min(step, file.size - at))
                for n, at in enumerate(range(0, file.size, step), 1)
            ]
            cut.append((file, tuple(piece.name for piece in pieces)))
        for piece in pieces:
            if parcels[-1] and not fits([f.size for f in (*parcels[-1], piece)], mail_bytes):
                parcels.append([])
            parcels[-1].append(piece)
    return AttachmentPlan(tuple(map(tuple, parcels)), tuple(cut))
