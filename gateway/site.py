"""One archive's standing parts, as commands, jobs and pages are handed them."""

from contextlib import closing
from dataclasses import dataclass

from gateway.archive import search_index
from gateway.config import Settings
from gateway.queue.outbox import Outbox
from gateway.queue.return_addresses import OwnAddresses
from gateway.store.database import connect
from gateway.store.directory import prepare
from gateway.store.files import FileStore
from gateway.templating import Templates


@dataclass(frozen=True)
class Site:
    settings: Settings
    secret: bytes
    files: FileStore
    templates: Templates
    addresses: OwnAddresses
    outbox: Outbox

    @classmethod
    def open(cls, settings: Settings) -> "Site":
        secret = prepare(settings)
        with closing(connect(settings.database)) as db:
            search_index.catch_up(db)
        files = FileStore(settings.files_dir)
        addresses = OwnAddresses(settings.archive.address, secret)
        outbox = Outbox(settings, addresses, files)
        return cls(settings, secret, files, Templates(settings), addresses, outbox)
