"""An archive in a folder, used through the shell commands."""

import json
from contextlib import closing
from dataclasses import replace

from click.testing import CliRunner

from gateway import config
from gateway.archive import earlier_references, papers, people, references
from gateway.cli import main
from gateway.site import Site
from gateway.store.database import column, connect, scalar


class Archive:
    def __init__(self, folder, prefix, stack):
        folder.mkdir()
        self.folder, self.config = folder, folder / "config.toml"
        self.config.write_text(f'[archive]\nprefix = "{prefix}"')
        self.site = Site.open(config.load(self.config))
        self.store = self.site.files
        self.db = stack.enter_context(closing(connect(self.site.settings.database)))

    def run(self, *arguments):
        arguments = ["--config", str(self.config), *map(str, arguments)]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    def exported(self):
        lines = self.run("export").stdout.splitlines()
        return {record["id"]: record for record in map(json.loads, lines)}

    def take(self, name, content, *options):
        (self.folder / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return self.run("import", self.folder / name, *options)

    def save(self, *records):
        path = self.folder / "in.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    def load(self, *records):
        return self.run("import", self.save(*records))

    def paper(self, id="hep-th/9901001"):
        return papers.by_id(self.db, id)

    def everything(self):
        db, found = self.db, {}
        for paper in papers.by_keys(db, column(db, "SELECT key FROM papers")):
            versions = papers.history(db, paper.key)
            found[paper.id] = (
                [replace(version, key=0, changed=0) for version in versions],
                [self.store.path(f.digest).read_bytes() for v in versions for f in v.files],
                people.owners(db, paper.key),
                [
                    (r.text, r.cited and papers.by_key(db, r.cited).id)
                    for r in references.of(db, paper.key)
                ],
                papers.full_text(db, paper.key),
                [earlier_references.full_text(db, v, versions) for v in versions if v.files],
                scalar(db, "SELECT corrected FROM papers WHERE key = ?", paper.key),
            )
        return found
