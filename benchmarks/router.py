"""Routes real mail and papers that hold no command: python benchmarks/router.py DATA"""

import gzip
import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from gateway.documents.reading import is_document
from gateway.message import parsing
from gateway.models.router import Router
from gateway.taxonomy import arxiv_names

Mail = tuple[str, str, bool]


def records(path: Path, step: int) -> Iterator[Any]:
    with gzip.open(path) as lines:
        yield from map(json.loads, islice(lines, 0, None, step))


def as_mail(mail: parsing.Message) -> Mail:
    attached = any(is_document(file.name, file.content_type) for file in mail.attachments)
    return "Re: " * mail.is_reply + mail.subject, mail.fresh, attached


def main(data: Path) -> None:
    posts = records(data / "text-benchmarks" / "20news-bydate.jsonl.gz", 10)
    papers = list(records(next((data / "arxiv").glob("test-2017*")), 10))
    real = [parsing.read(path.read_bytes()) for path in data.glob("mail/**/*.eml")]
    sets = {
        "real mail, automatic": [as_mail(mail) for mail in real if mail.automatic],
        "real mail, the rest": [as_mail(mail) for mail in real if not mail.automatic],
        "Usenet posts": [as_mail(parsing.read(post["text"].encode())) for post in posts],
        "titles over a PDF": [(paper["title"], "", True) for paper in papers],
        "abstracts over a PDF": [(paper["title"], paper["abstract"], True) for paper in papers],
    }
    router, names = Router.load(), arxiv_names()
    for name, mails in sets.items():
        wall, cpu = time.perf_counter(), time.process_time()
        routes = [router.route(s, text, has_document=d, categories=names) for s, text, d in mails]
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        sure = Counter(route.command for route in routes if route.sure and route.command != "none")
        print(f"{name}: {sure.total()} of {len(mails)} are sure requests {dict(sure)}")
        print(f"  {1000 * wall / len(mails):.1f} ms each, CPU {1000 * cpu / len(mails):.1f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
