"""Makes papers and bundles for tests."""

import io
import tarfile
import zipfile
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

from fpdf import FPDF

from gateway.documents.authors import read_authors


def split_authors(text):
    return tuple(author.name for author in read_authors(text).people)


class Sheet(FPDF):
    """A PDF that is written block by block. The same blocks give the same bytes."""

    def __init__(self, unicode=False):
        super().__init__(unit="pt", format="A4")
        self.set_creation_date(datetime(2026, 1, 1, tzinfo=UTC))
        self.set_margins(60, 60)
        self.face = "Times"
        if unicode:
            fonts = Path(find_spec("matplotlib").origin).parent / "mpl-data/fonts/ttf"
            self.add_font("Serif", fname=fonts / "DejaVuSerif.ttf")
            self.face = "Serif"
        self.add_page()

    def block(self, text, size=10, align="L", after=10, width=0):
        self.set_font(self.face, size=size)
        self.multi_cell(width, size * 1.2, text, align=align, new_x="LMARGIN", new_y="NEXT")
        self.ln(after)
        return self

    def put(self, x, y, text, size=10):
        self.set_font(self.face, size=size)
        self.text(x, y, text)
        return self

    def data(self):
        return bytes(self.output())


def pdf(title, authors, abstract, body="", references=(), *, password=None):
    """A plain one-column paper. `authors` is a line of text or a sequence of names."""
    authors = authors if isinstance(authors, str) else ", ".join(authors)
    sheet = Sheet(unicode=max("".join([" ", title, authors, abstract, body, *references])) > "\xff")
    if password is not None:
        sheet.set_encryption(owner_password="owner", user_password=password)
    sheet.block(title, 18, "C").block(authors, 12, "C", after=20)
    if abstract:
        sheet.block("Abstract", 11, "C", after=4).block(abstract, 9, after=20)
    if body:
        sheet.block("1 Introduction", 13).block(body)
    if references:
        sheet.block("References", 13)
    for number, reference in enumerate(references, 1):
        sheet.block(f"[{number}] {reference}", after=3)
    return sheet.data()


def tar(files, compression="gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as bundle:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            bundle.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, data in files.items():
            bundle.writestr(name, data)
    return packed.getvalue()
