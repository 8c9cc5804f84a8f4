"""Sets paragraphs as the lines that a PDF of them would give, each with its true role."""

import re
from dataclasses import dataclass, field, replace
from random import Random

from gateway.documents.line_model import Role
from gateway.documents.pdf import GAP, RAISED, Line

WIDTH = 600  # of the page, in points
_NEXT = {Role.TITLE: Role.MORE_TITLE, Role.ABSTRACT: Role.MORE_ABSTRACT}

Labelled = list[tuple[Line, Role]]


@dataclass(frozen=True)
class Style:
    size: float
    font: str = "Regular"
    align: str = "left"  # or "center", "right", "justify"
    leading: float = 1.2  # in type sizes
    before: float = 0  # points
    indent: float = 0  # of the first line
    inset: float = 0  # on both sides


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Style
    role: Role = Role.OTHER
    new_page: bool = False
    columns: int = 1  # how many the page has from here on
    cell: tuple[int, int] | None = None  # in a row of authors: which one, and of how many


@dataclass
class Typescript:
    margin: float
    flow: list[Paragraph] = field(default_factory=list)
    head: list[Paragraph] = field(default_factory=list)  # of each page
    footnotes: list[Paragraph] = field(default_factory=list)  # of the first page
    side_bar: list[Paragraph] = field(default_factory=list)  # of the first page


class Typesetter:
    def __init__(self, document: Typescript, random: Random) -> None:
        self.document, self.random = document, random
        self.em = random.uniform(0.41, 0.52)  # a letter's width, in type sizes
        self.top, self.bottom = random.uniform(40, 95), random.uniform(700, 780)
        self.bar_at_left = random.random() < 0.75

    def run(self, pages: int) -> Labelled:
        document = self.document
        notes = self._stack(document.footnotes, document.margin, WIDTH - document.margin, 0)
        noted = min(notes[-1][0].y + 15, 300) if notes else 0
        found: list[Labelled] = [[]]
        columns, column = 1, 0
        y = start = row = lowest = self.top
        for paragraph in document.flow:
            if paragraph.new_page:
                found.append([])
                column, y, start = 0, self.top, self.top
            if paragraph.columns != columns:
                columns, column, start = paragraph.columns, 0, y + paragraph.style.before
            if paragraph.cell is None:
                y, lowest = max(y, lowest), 0
            elif paragraph.role == Role.AUTHORS:
                y = row = row if paragraph.cell[0] else max(y, lowest)
            y += paragraph.style.before
            words, role = paragraph.text.split(" "), paragraph.role
            while words:
                if y > self.bottom - (noted if len(found) == 1 and not column else 0):
                    if (column := (column + 1) % columns) == 0:
                        found.append([])
                        start = self.top
                    y, lowest = start, 0
                left, right = self._frame(len(found) - 1, *(paragraph.cell or (column, columns)))
                y += paragraph.style.size * paragraph.style.leading
                found[-1].append((self._line(paragraph, words, left, right, y), role))
                role = _NEXT.get(role, role)
                lowest = max(lowest, y) if paragraph.cell else 0
        notes = [(replace(n, y=n.y + self.bottom - noted + 25), role) for n, role in notes]
        return [
            (replace(line, page=page), role)
            for page, flow in enumerate(found[:pages])
            for line, role in self._with_margins(page, flow, [] if page else notes)
        ]

    def _frame(self, page: int, column: int, columns: int) -> tuple[float, float]:
        left, right = self.document.margin, WIDTH - self.document.margin
        if self.document.side_bar and not page:
            left, right = (left + 145, right) if self.bar_at_left else (left, right - 145)
        width = (right - left + 18) / columns
        return left + column * width, left + (column + 1) * width - 18

    def _with_margins(self, page: int, flow: Labelled, notes: Labelled) -> Labelled:
        """A file may hold the parts of a page in any order."""
        document, random = self.document, self.random
        left, right = document.margin, WIDTH - document.margin
        folio = Paragraph(str(page + 1), Style(9, align="center"))
        head = document.head if not page or random.random() < 0.8 else []
        parts = [
            self._stack(head, left, right, self.top - 45),
            self._stack([folio] * (random.random() < 0.7), left, right, self.bottom + 30),
            notes,
        ]
        if not page:
            edge = left if self.bar_at_left else right - 130
            parts.append(self._stack(document.side_bar, edge, edge + 130, random.uniform(90, 330)))
        if not page and document.side_bar and random.random() < 0.3:
            cut = next((at for at, (_, role) in enumerate(flow) if role == Role.ABSTRACT), 0)
            flow = random.choice([flow[cut:] + flow[:cut], flow[:cut] + parts.pop() + flow[cut:]])
        for part in parts:
            flow = (
                part + flow if random.random() < (0.15 if part is notes else 0.5) else flow + part
            )
        return flow

    def _stack(self, paragraphs: list[Paragraph], left: float, right: float, y: float) -> Labelled:
        found = []
        for paragraph in paragraphs:
            words, y = paragraph.text.split(" "), y + paragraph.style.before
            while words:
                y += paragraph.style.size * paragraph.style.leading
                found.append((self._line(paragraph, words, left, right, y), Role.MARGIN))
        return found

    def _line(self, of: Paragraph, words: list[str], left: float, right: float, y: float) -> Line:
        """Set as many of the words as fit, and take them off the list."""
        style, random = of.style, self.random
        is_first = len(words) == of.text.count(" ") + 1
        left, right = left + style.inset + style.indent * is_first, right - style.inset
        letter = style.size * self.em * (1.3 if of.text.isupper() else random.uniform(0.97, 1.03))
        text = words.pop(0)
        while words and not text.endswith("\n"):
            if (len(text) + len(words[0]) + 4 * text.count(GAP)) * letter > right - left:
                break
            text += " " + words.pop(0)
        spare = max(right - left - (len(text) + 4 * text.count(GAP)) * letter, 0)
        if style.align == "justify" and words:
            spare = 0
            if re.fullmatch("[a-z]{7,}", words[0]) and random.random() < 0.4:
                text, words[0] = f"{text} {words[0][:3]}-", words[0][3:]
        shift = spare * {"center": 0.5, "right": 1}.get(style.align, 0)
        text = text.strip(" \n" + GAP)
        text = text if text.replace(RAISED, "").strip() else "*"
        # A formula or a run-in heading can give a line another font.
        font = style.font if random.random() > 0.03 else random.choice(["Italic", "Bold"])
        return Line(text, 0, left + shift, right - spare + shift, y, style.size, font)
