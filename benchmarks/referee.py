"""Times the keyword referee on real papers: python benchmarks/referee.py DATA"""

import gzip
import json
import statistics
import sys
import time
from pathlib import Path

from gateway.archive.referee import Manuscript, review
from gateway.config import Settings
from gateway.documents.reading import read
from gateway.models.referee.contexts import Net
from gateway.models.referee.keywords import load_keywords


def main(data: Path) -> None:
    with gzip.open(data / "hep-th" / "tex-bodies.jsonl.gz") as lines:
        papers = [read([("paper.tex", json.loads(line)["tex"].encode())]) for line in lines]
    settings, wall, verdicts = Settings(), [], []
    began = time.process_time()
    for seed, paper in enumerate(papers):
        manuscript = Manuscript(paper.text, paper.authors, paper.bibliography, paper.preamble)
        start = time.perf_counter()
        verdicts.append(review(None, settings, manuscript, seed))
        wall.append(1000 * (time.perf_counter() - start))
    cpu = 1000 * (time.process_time() - began) / len(papers)
    size = statistics.median(len(paper.text) for paper in papers)
    rows = [row for verdict in verdicts for row in verdict.rows]
    print(f"{len(papers)} papers, median {size:,.0f} characters")
    print(f"verdict: median {statistics.median(wall):.1f} ms, slowest {max(wall):.1f} ms")
    print(f"CPU: mean {cpu:.1f} ms")
    print(f"rejected: {statistics.mean(verdict.rejected for verdict in verdicts):.1%}")
    print(f"wholly random: {statistics.mean(row.random for row in rows):.1%} of {len(rows)} draws")

    began = time.process_time()
    net = Net()
    fitted = time.process_time()
    keys = {keyword.key for keyword in load_keywords(None)}
    net.standings((paper.text for paper in papers), keys)
    each = 1000 * (time.process_time() - fitted) / len(papers)
    print(f"evolving, CPU: {fitted - began:.1f} s to fit the net, {each:.0f} ms to read a paper")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
