"""Prints arXiv records as papers, with their truth, for benchmarks/layouts.py.

    python benchmarks/made_papers.py RECORDS.jsonl.gz FOLDER [SEED [CLASSES.toml]]

FOLDER/word has manuscripts from LibreOffice. Their wording comes from the generator that the line
model was fitted on, so they test real rendering more than new layouts. FOLDER/classes has PDFs in
journals' classes from TeX Live, which the model has never seen, and FOLDER/sources has their TeX.
With CLASSES.toml, only those classes are printed.
"""

import gzip
import json
import re
import subprocess
import sys
import tomllib
from html import escape
from pathlib import Path

from gateway.documents.pdf import GAP, RAISED
from gateway.documents.training.fronts import Composer
from gateway.documents.training.phrases import Sample, Writer

MANUSCRIPTS = 120
PER_CLASS = 3
CLASSES = Path(sys.argv[4]) if sys.argv[4:] else Path(__file__).with_name("journal_classes.toml")
FONTS = ("Liberation Serif", "Liberation Serif", "Liberation Sans", "Carlito", "Caladea")
SPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in [
        *((n, n) for n in ("office", "style", "text")),
        ("fo", "xsl-fo-compatible"),
    ]
)


def flat_odt(document, writer: Writer, numbered: bool) -> str:
    font, styles = writer.choice(FONTS), []

    def paragraph(one) -> str:
        s, name = one.style, f"P{len(styles)}"
        styles.append(
            f'<style:style style:name="{name}" style:family="paragraph">'
            f'<style:paragraph-properties fo:text-align="{s.align}" fo:margin-top="{s.before}pt" '
            f'fo:line-height="{s.leading / 1.15:.0%}" fo:text-indent="{s.indent}pt" '
            f'fo:break-before="{"page" if one.new_page else "auto"}" text:number-lines="true"/>'
            f'<style:text-properties fo:font-family="{font}" fo:font-size="{s.size}pt" '
            f'fo:font-weight="{"bold" if s.font == "Bold" else "normal"}" '
            f'fo:font-style="{"italic" if s.font == "Italic" else "normal"}"/></style:style>'
        )
        up = r'<text:span text:style-name="Up">\1</text:span>'
        text = re.sub(f"{RAISED}(.*?){RAISED}", up, escape(one.text))
        text = text.replace(GAP, "<text:tab/>").replace("\n ", "<text:line-break/>")
        return f'<text:p text:style-name="{name}">{text}</text:p>'

    head, body = ("".join(map(paragraph, part)) for part in (document.head, document.flow))
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<office:document {SPACES} office:mimetype="application/vnd.oasis.opendocument.text">
<office:styles><text:linenumbering-configuration text:number-lines="{str(numbered).lower()}"
 text:offset="0.5cm" text:increment="{writer.pick(1, 1, 1, 5)}" text:number-position="left"/>
</office:styles><office:automatic-styles>{"".join(styles)}
<style:style style:name="Up" style:family="text">
<style:text-properties style:text-position="super 65%"/></style:style>
<style:page-layout style:name="A4"><style:page-layout-properties fo:page-width="21cm"
 fo:page-height="29.7cm" fo:margin="2.5cm"/><style:header-style>
<style:header-footer-properties fo:margin-bottom="0.5cm"/></style:header-style></style:page-layout>
</office:automatic-styles><office:master-styles>
<style:master-page style:name="Standard" style:page-layout-name="A4">
<style:header>{head}</style:header></style:master-page></office:master-styles>
<office:body><office:text>{body}</office:text></office:body></office:document>"""


def truth(file: str, layout: str, paper) -> dict:
    fields = {name: getattr(paper, name) for name in ("title", "authors", "abstract")}
    return {"file": file, "layout": layout, **fields}


def manuscripts(samples: list[Sample], folder: Path, seed: int) -> list[dict]:
    truths = []
    for number in range(MANUSCRIPTS):
        made = Composer(writer := Writer(samples, seed + number), "manuscript")
        numbered = number % 2 == 1
        (folder / f"{number}.fodt").write_text(flat_odt(made.document, writer, numbered))
        truths.append(truth(f"{number}.pdf", "line-numbered" if numbered else "plain", made))
    profile = f"-env:UserInstallation={(folder / 'profile').resolve().as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf"]
    names = [path.name for path in folder.glob("*.fodt")]
    subprocess.run([*command, *names], cwd=folder, check=True, capture_output=True)
    return truths


def latex(form: dict[str, str], writer: Writer) -> str:
    def filled(text: str, **given: str) -> str:
        def value(key: re.Match[str]) -> str:
            return given.get(key[1]) or writer.say(key[1]).replace("&", "and")

        return re.sub(r"<(\w+)>", value, text)

    paper = writer.paper
    authors = form.get("between", "\n").join(
        filled(form["author"], name=name, given=name.rpartition(" ")[0], family=name.split()[-1])
        for name in paper.authors
    )
    body = "\n\n".join(writer.prose(6) for _ in range(6))
    text = form["text"] + "\n\\section{Introduction}\n<body>\n\\end{document}\n"
    return filled(text, authors=authors, abstract=paper.abstract, body=body)


def journal_papers(samples: list[Sample], folder: Path, sources: Path, seed: int):
    for name, form in tomllib.loads(CLASSES.read_text()).items():
        for number in range(form.get("papers", PER_CLASS)):
            writer, stem = Writer(samples, f"{seed}{name}{number}"), f"{name}-{number}"
            (source := sources / f"{stem}.tex").write_text(latex(form, writer))
            command = ["pdflatex", "-interaction=batchmode", str(source.resolve())]
            for _ in range(int(form.get("runs", 1))):
                failed = subprocess.run(command, cwd=folder, capture_output=True).returncode
            if failed:
                print(f"{stem} did not compile, and is left out")
            else:
                yield truth(stem, name, writer.paper)


def main(records: Path, folder: Path, seed: int) -> None:
    with gzip.open(records, "rt") as lines:
        found = [
            Sample(r["title"], tuple(r["authors"]), r["abstract"]) for r in map(json.loads, lines)
        ]
    # Those that TeX prints as they stand.
    plain = re.compile(r"[A-Za-zÀ-ÿ0-9 .,;:()'?/-]+")
    samples = [
        s
        for s in found
        if plain.fullmatch(" ".join([s.title, s.abstract, *s.authors]))
        and all(" " in name for name in s.authors)
        and 0 < len(s.authors) < 10
    ]
    word, classes, sources = (folder / name for name in ("word", "classes", "sources"))
    for path in (word, classes, sources):
        path.mkdir(parents=True, exist_ok=True)
    printed = list(journal_papers(samples, classes, sources, seed))
    for path, truths in (
        (classes, [t | {"file": t["file"] + ".pdf"} for t in printed]),
        (sources, [t | {"file": t["file"] + ".tex"} for t in printed]),
        (word, [] if sys.argv[4:] else manuscripts(samples, word, 10**6 * (seed + 1))),
    ):
        (path / "truth.jsonl").write_text("".join(json.dumps(t) + "\n" for t in truths))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 0)
