"""Makes up the first pages of a paper: a manuscript, a TeX preprint or a journal's article."""

from dataclasses import replace

from gateway.documents.line_model import Role
from gateway.documents.pdf import GAP, RAISED
from gateway.documents.training.house_style import HouseStyle
from gateway.documents.training.phrases import Writer, sentences
from gateway.documents.training.typesetting import Paragraph, Style


class Composer(HouseStyle):
    """`document` is the result; `title`, `authors` and `abstract` are what it should be read as."""

    def __init__(self, writer: Writer, kind: str) -> None:
        super().__init__(writer, kind)
        self.styled = True  # whether the abstract's looks tell it from the text that follows
        self.title, self.authors, self.abstract = writer.paper.title, writer.paper.authors, ""
        self._compose()

    def _compose(self) -> None:
        writer, often = self.writer, self.often
        self._margins()
        if often(0.07, 0.05, 0.05):
            self._cover_sheet()
        self._banner()
        if not (byline_first := often(0.01, 0.02, 0.07)):
            self._title()
        self._byline()
        if byline_first:
            self._title()
        self._details()
        if often(0.15, 0.02, 0.1):
            self._digest()
        self.new_page = often(0.55, 0.1, 0.04)
        if self.new_page and writer.maybe(0.15):
            self._title()
        two_columns = often(0.05, 0.45, 0.65) and not self.document.side_bar
        self.columns = 2 if two_columns and writer.maybe(0.4) else 1
        if writer.maybe(0.96):
            self._abstract()
        if often(0.65, 0.45, 0.6):
            self._keywords()
        for chances, phrase in (((0.03, 0.2, 0.3), "codes"), ((0, 0.05, 0.15), "citation")):
            if often(*chances):
                self.say(replace(self.small, align="left", before=writer.pick(0, self.gap)), phrase)
        if often(0.2, 0.04, 0.15):
            self._digest()
        self.new_page = self.new_page or often(0.5, 0.15, 0.05)
        self.columns = 2 if two_columns else 1
        self._body()

    def _margins(self) -> None:
        writer, document = self.writer, self.document
        tiny = Style(self.body.size - writer.pick(1, 2), before=writer.pick(0, 4))
        if self.often(0.4, 0.3, 0.85):
            text = writer.say("stamp") + writer.pick("", "", f"{GAP}1")
            style = replace(self.body if self.typed and len(text) < 80 else tiny, leading=1.15)
            style = replace(style, align=writer.pick("left", "center", "right"))
            document.head = [Paragraph(text.upper() if writer.maybe(0.25) else text, style)]
        notes = ["note", "note", "affiliation", "contact", "rights", "history", "source", "notice"]
        if self.often(0.15, 0.6, 0.7):
            chosen = writer.choices(notes, k=writer.randint(1, 4))
            document.footnotes = [Paragraph(writer.say(note), tiny) for note in chosen]
        if self.often(0, 0.03, 0.4):
            document.margin = writer.uniform(35, 50)
            notes += ["citation", "editor", "editors", "person", "genre", "terms", "declaration"]
            notes += ["keywords_label", "contact_label", "history", "sentence", "digest_label"]
            notes += ["biography"]
            for note in writer.choices(notes, k=writer.randint(3, 10)):
                style = replace(tiny, font="Bold" if "label" in note else "Sans", before=5)
                document.side_bar.append(Paragraph(writer.say(note), style))

    def _cover_sheet(self) -> None:
        """A repository's or a series' page before the paper."""
        writer = self.writer
        if writer.maybe(0.5):
            self.say(self.varied(self.plain, 0.5, 8), "publisher")
        if writer.maybe(0.7):
            self._title()
            self.add(", ".join(self.authors), self.varied(self.plain, 0.2, 2), Role.AUTHORS)
        for phrase in writer.sample(["notice", "citation", "source", "date", "rights"], 3):
            self.say(replace(self.plain, before=25), phrase)
        self.new_page = True

    def _banner(self) -> None:
        writer = self.writer
        if self.often(0.02, 0.25, 0.05):
            self.say(replace(self.body, align="right"), *["number"] * writer.randint(1, 3))
        if self.often(0.04, 0.1, 0.55):
            style = replace(self.plain, align=writer.pick("left", "center", "right"), leading=1.2)
            self.say(self.varied(style, 0.5, 18 if self.kind == 2 else 6), "publisher")
        if self.often(0, 0.02, 0.15):  # a logo
            self.say(replace(self.plain, size=writer.uniform(14, 40), font="Logo"), "logo")
        if self.often(0.02, 0.15, 0.5):
            self.say(replace(self.small, size=8), *["source"] * writer.randint(1, 2))
        if self.often(0.25, 0.02, 0.65):
            self.say(self.varied(self.plain, 0.5, 6), "cover" if self.typed else "genre")
        if self.often(0.1, 0, 0):
            self.say(self.plain, writer.pick("running", "running", "notice", "counts"))

    def _title(self) -> None:
        writer, text = self.writer, self.title
        style = replace(self.plain, align=self.align, before=self.gap + writer.pick(0, 0, 15, 60))
        style = self.varied(style, 0.85 if self.typed else 0.6, 5)
        if not self.typed:
            size = style.size + writer.uniform(0 if self.kind == 1 else 4, 9 + 2 * self.kind)
            leading = writer.pick(self.body.leading, writer.uniform(1.05, 1.6))
            style = replace(style, size=round(size, 1), leading=leading)
        text = text.upper() if writer.maybe(0.1) else text
        if self.often(0.07, 0, 0):
            self.add(writer.pick("Title", "Title:", "TITLE", "Full title:"), self.heading)
            style = writer.pick(style, self.plain)
        elif self.often(0.12, 0, 0):
            text = writer.pick("Title: ", "TITLE: ", "Full title: ") + text
        if writer.maybe(0.3):  # broken by hand
            words = text.split(" ")
            words[len(words) // 2 - 1] += "\n"
            text = " ".join(words)
        main, colon, subtitle = text.partition(": ")
        if subtitle and len(main) > 12 and writer.maybe(0.35):
            self.add(main + writer.pick(colon[0], ""), style, Role.TITLE)
            size = max(style.size * writer.pick(1, 0.8), self.body.size)
            self.add(subtitle, replace(style, size=size, before=writer.pick(0, 4)), Role.MORE_TITLE)
        else:
            self.add(text + (f"{RAISED}*{RAISED}" if writer.maybe(0.08) else ""), style, Role.TITLE)
        if self.often(0.15, 0, 0):
            self.say(self.plain, "running")
        elif writer.maybe(0.04):
            self.say(self.varied(self.small, 0.2, 3), writer.pick("genre", "cover", "date"))
        elif writer.maybe(0.03) and style.size > self.body.size + 3:  # a standfirst
            self.say(replace(self.plain, size=self.body.size + 1, align=self.align), "sentence")

    def _byline(self) -> None:
        writer = self.writer
        style = replace(self.plain, align=self.align, before=self.gap + writer.pick(0, 5, 15))
        style = self.varied(style, 0.3, 1 if self.typed else 3)
        place = replace(self.small, font=writer.pick("Regular", "Regular", "Italic"))
        place = replace(style, font="Regular") if writer.maybe(0.2) else place
        names = [name.upper() for name in self.authors] if writer.maybe(0.12) else [*self.authors]
        if self.often(0.2, 0.04, 0.1):
            names = [name + writer.pick(", ", ", ", " ") + writer.say("degree") for name in names]
        label = writer.pick("Authors:", "Authors", "by", "By") if self.often(0.25, 0.05, 0) else ""
        if label and writer.maybe(0.5):
            self.add(label, self.heading if label[0] == "A" else style)
        elif label:
            names[0] = f"{label.replace('Authors', 'Authors:').replace('::', ':')} {names[0]}"
        if len(names) > 14 or not self.often(0.2, 0.45, 0.15):
            self._list(names, style, place)
            return
        address = writer.pick(
            ["affiliation"], ["university"], ["university", "email"], ["affiliation", "email"],
            ["department", "university", "town", "email"], ["university", "town"], [],
        )  # fmt: skip
        across = min(writer.pick(1, 1, 1, 1) if self.typed else writer.pick(1, 2, 3), len(names))
        beside = (
            writer.pick("university", "seat", "email") if across == 1 and writer.maybe(0.4) else ""
        )
        comma, address = writer.pick(", ", f" {GAP}"), address[: 1 if len(names) > 6 else 4]
        address = (
            [] if beside in ("university", "seat") or (beside and writer.maybe(0.5)) else address
        )
        if across > 1 and writer.maybe(0.35):  # a table, which is set row by row
            for at in range(0, len(names), across):
                self.add(GAP.join(row := names[at : at + across]), style, Role.AUTHORS)
                for phrase in address:
                    self.add(GAP.join(writer.say(phrase) for _ in row), replace(place, before=0))
            return
        for at, name in enumerate(names):
            cell = (at % across, across) if across > 1 else None
            name += comma + writer.say(beside) if beside else writer.pick("", "", "", "*")
            self.add(
                name,
                style if address or not at else replace(style, before=0),
                Role.AUTHORS,
                cell=cell,
            )
            for phrase in address:
                self.add(writer.say(phrase), replace(place, before=0), cell=cell)
            if across == 1 and at == len(names) - 2 and writer.maybe(0.2):
                self.add("and", place)
        if not address and beside in ("", "email"):
            self.say(place, "affiliation")

    def _list(self, names: list[str], style: Style, place: Style) -> None:
        """The names in one paragraph, with marks that point to their affiliations."""
        writer = self.writer
        marks = writer.pick("123456789", "123456789", "abcdefghi", "*†‡§¶")
        marks = marks[: writer.randint(1, len(names) + 1)]
        raised = RAISED if writer.maybe(0.92) or marks[0] == "a" else ""
        if marked := writer.maybe(0.75):
            for at in range(len(names)):
                own = ",".join(sorted({*writer.choices(marks, k=writer.pick(1, 1, 2))}))
                names[at] += raised + own + writer.pick("", "", "", ",*") + raised
        comma = writer.pick(", ", ", ", ", ", ", ", ", ", "; ", " · ", f" {GAP}")
        last = writer.pick(comma, " and ", ", and ", " & ") if comma == ", " else comma
        text = last.join(filter(None, [comma.join(names[:-1]), names[-1]]))
        dated = f", {writer.say('day')}" if writer.maybe(0.02) else ""
        self.add(text + dated, style, Role.AUTHORS)
        if writer.maybe(0.03):
            self.add(group := writer.say("group"), replace(style, before=4), Role.AUTHORS)
            self.authors += (group.strip("()").removeprefix("for "),)
        if self.often(0.2, 0, 0):
            self.add(writer.pick("Affiliations:", "Affiliations", "Institutions"), self.heading)
        if self.often(0.03, 0.15, 0.3):
            return
        if not marked and writer.maybe(0.5):
            self.say(place, "department", "university", "town")
            return
        for at, mark in enumerate(marks if marked else "1"):
            mark = writer.pick(raised + mark + raised, f"{raised}{mark}{raised} ") * marked
            spaced = replace(place, before=0) if at and self.gap != 8 else place
            self.add(mark + writer.say("affiliation"), spaced)

    def _details(self) -> None:
        """What stands between the byline and the abstract."""
        writer, small = self.writer, self.plain if self.typed else self.small
        blocks: list[tuple[tuple[float, ...], list[str]]] = [
            ((0.5, 0.35, 0.3), ["contact"]),
            ((0.35, 0, 0.03), ["contact_label", "contact_name", "affiliation", "phone", "email"]),
            ((0.25, 0.03, 0.1), ["note"]),
            ((0.15, 0.45, 0.05), ["date"]),
            ((0, 0.1, 0.4), ["history"]),
            ((0.01, 0.06, 0.15), ["editor"]),
            ((0.02, 0.02, 0.02), ["editors", "contact_name", "person"]),
            ((0.03, 0.03, 0), ["degree_for"]),
            ((0.25, 0, 0), ["running"]),
            ((0.3, 0, 0), ["counts", "counts"]),
            ((0.08, 0.01, 0), ["orcid"] * 3),
            ((0.08, 0.06, 0.2), [writer.pick("notice", "rights")]),
            ((0.01, 0.01, 0.08), ["citation"]),
            *[((0.15, 0.01, 0), ["declaration_label", "declaration"])] * 2,
        ]
        for chances, phrases in writer.sample(blocks, len(blocks)):
            if self.often(*chances):
                labelled = phrases[0].endswith("label")
                self.say(self.heading, *phrases[:labelled])
                self.say(replace(small, before=0) if labelled else small, *phrases[labelled:])
        if self.often(0.25, 0.03, 0.2):
            self._keywords()

    def _labelled(self, label: str, text: str, style: Style, role: Role = Role.OTHER) -> None:
        """A paragraph with its heading above it or run in."""
        if self.writer.maybe(0.5):
            self.add(label, self.heading)
            self.add(text, replace(style, before=0), role)
        else:
            self.add(label + self.writer.pick(": ", ": ", ". ", "—", " ") + text, style, role)

    def _keywords(self) -> None:
        style = replace(self.small, align="left", before=self.writer.pick(0, self.gap, self.gap))
        self._labelled(self.writer.say("keywords_label"), self.writer.say("terms"), style)

    def _digest(self) -> None:
        """Prose that is like an abstract, and is none."""
        writer, style = self.writer, replace(self.body, before=self.gap)
        if writer.maybe(0.6):
            label = writer.say("digest_label" if writer.maybe(0.9) else "declaration_label")
            self._labelled(label, writer.prose(writer.randint(1, 6)), style)
            return
        self.say(self.heading, "digest_label")
        for _ in range(3):
            self.add(writer.pick("• ", "• ", "") + writer.prose(1), self.body)

    def _abstract(self) -> None:
        writer, role = self.writer, Role.ABSTRACT
        style = replace(self.body, before=self.gap + writer.pick(0, 10))
        if not self.often(0.9, 0.25, 0.15):
            font = writer.pick("Regular", "Regular", "Regular", "Bold", "Italic", "Sans")
            style = replace(
                style, size=style.size + writer.pick(-1, -1, 0, self.kind - 1), font=font
            )
            style = replace(style, inset=writer.pick(0, 25, 50) / self.columns**2)
        said = sentences(writer.paper.abstract)
        if structured := self.often(0.35, 0.05, 0.35):
            said += sentences(writer.prose(writer.randint(0, 12)))
        parts = writer.say("parts").split(",") if structured else [""] * writer.pick(1, 1, 1, 2, 3)
        parts = parts[: len(said)]
        cuts = [0, *sorted(writer.sample(range(1, len(said)), len(parts) - 1)), len(said)]
        texts = [" ".join(said[cuts[at] : cuts[at + 1]]) for at in range(len(parts))]
        parts = [part.upper() for part in parts] if writer.maybe(0.2) else parts
        if structured and not (subheads := writer.maybe(0.35)):
            colon = writer.pick(": ", ": ", ". ", " ")
            texts = [part + colon + text for part, text in zip(parts, texts, strict=True)]
            texts = [" ".join(texts)] if writer.maybe(0.2) else texts
        elif not structured and len(texts) > 2 and writer.maybe(0.3):
            texts = [f"{at}. {text}" for at, text in enumerate(texts, 1)]
        label = writer.say("abstract_label") if self.often(0.95, 0.75, 0.65) else ""
        between = writer.pick(0, 0, 4, self.gap) if not self.typed else self.gap
        indent = 0 if structured else writer.pick(0, 15, 30 * self.typed)
        run_in = label and not structured and self.often(0.15, 0.35, 0.35)
        if label and not run_in:
            align = writer.pick("left", self.align)
            count = writer.pick(":", " (250 words)", *[""] * 9) if self.typed else ""
            self.add(label + count, replace(self.heading, align=align, inset=style.inset))
            style = replace(style, before=writer.pick(0, 5, self.gap))
        for at, text in enumerate(texts):
            if structured and subheads:
                self.add(parts[at], replace(style, font=self.heading.font), role)
                role, self.abstract = Role.MORE_ABSTRACT, f"{self.abstract} {parts[at]}"
            self.abstract += " " + text
            if run_in and not at:
                text = label + writer.pick(": ", ". ", "—", " ") + text
            self.add(text, replace(style, indent=indent), role)
            role, style = Role.MORE_ABSTRACT, replace(style, before=between)
        if label.lower() == "abstract" and writer.maybe(0.05):
            self._labelled(writer.say("translation_label"), writer.prose(4), style)
        self.styled = replace(style, before=0) != self.body

    def _body(self) -> None:
        writer = self.writer
        style = replace(self.body, indent=writer.pick(0, 15), before=self.gap * self.typed)
        if not (self.styled or self.new_page) or writer.maybe(0.75):
            self.say(replace(self.heading, before=self.heading.before + 6), "section")
        else:
            self.add(writer.prose(4, 0.5), replace(style, before=self.gap + writer.pick(2, 12, 20)))
        for at in range(1, writer.randint(4, 14) if self.often(0.02, 0.15, 0.02) else 0):
            self.add(f"{at}. {GAP}{writer.say('later_section')}{GAP}{2 * at}", self.body)
        for _ in range(3 * self.columns + 3):
            self.add(writer.prose(writer.randint(3, 7), 0.4), style)
            if writer.maybe(0.15):
                self.say(self.heading, "later_section")
