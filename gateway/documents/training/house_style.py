"""Sizes, spacing and alignment for a made-up paper."""

from dataclasses import replace
from typing import Any

from gateway.documents.line_model import Role
from gateway.documents.training.phrases import Writer
from gateway.documents.training.typesetting import Paragraph, Style, Typescript

KINDS = ("manuscript", "preprint", "journal")


class HouseStyle:
    """The looks of one paper, drawn at random, and the document that is written in them."""

    def __init__(self, writer: Writer, kind: str) -> None:
        self.writer, self.kind = writer, KINDS.index(kind)
        pick, uniform = writer.pick, writer.uniform
        self.typed = kind == "manuscript"
        size = pick(*((12, 12, 11, 10), (10, 11, 12), (8.5, 9, 9.5, 10))[self.kind])
        leading = pick(1.15, 1.3, 1.7, 2.3, 2.3) if self.often(1, 0.15, 0) else uniform(1.1, 1.4)
        align = "justify" if self.often(0.4, 1, 0.8) else "left"
        self.body = Style(size, "Regular", align, leading)
        self.gap = pick(0, 8, 10, size * leading, size * leading) if self.typed else uniform(5, 20)
        self.align = "center" if self.often(0.45, 0.85, 0.15) else "left"
        self.plain = replace(self.body, align=pick(self.align, "left"), before=self.gap)
        self.small = replace(self.plain, size=size - pick(0, 0, 1, 2), align=self.align)
        if not self.typed:
            self.small = replace(self.small, size=size - pick(0, 1, 2), leading=1.2)
        self.heading = self.varied(replace(self.plain, before=self.gap + pick(0, 8)), 0.85, 4)
        self.document = Typescript(
            pick(72, 90) if self.typed else uniform(40, 130 - 30 * self.kind)
        )
        self.columns, self.new_page = 1, False

    def often(self, *chances: float) -> bool:
        """True by a chance that depends on the kind of paper, in the order of KINDS."""
        return self.writer.maybe(chances[self.kind])

    def add(self, text: str, style: Style, role: Role = Role.OTHER, **more: Any) -> None:
        new_page = self.new_page and bool(self.document.flow)
        self.document.flow.append(Paragraph(text, style, role, new_page, self.columns, **more))
        self.new_page = False

    def say(self, style: Style, *phrases: str) -> None:
        """Phrases as one block, with a line or more for each."""
        for at, phrase in enumerate(phrases):
            self.add(self.writer.say(phrase), replace(style, before=0) if at else style)

    def varied(self, style: Style, bold: float, larger: float) -> Style:
        writer = self.writer
        font = "Bold" if writer.maybe(bold) else writer.pick("Regular", "Regular", "Italic", "Sans")
        if self.typed and font != "Bold" and writer.maybe(0.7):
            font = "Regular"
        grown = 0 if self.often(0.6, 0.25, 0.15) else round(writer.uniform(0, larger) * 2) / 2
        return replace(style, font=font, size=style.size + grown)
