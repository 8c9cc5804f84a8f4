"""python benchmarks/formulas.py RECORDS.jsonl.gz...: how many real formulas are set as MathML."""

import gzip
import json
import sys
import time

from gateway.documents import formulas, mathml, typesetting


def main():
    for path in sys.argv[1:]:
        with gzip.open(path) as lines:
            records = [json.loads(line) for line in lines]
        texts = [record[part] for record in records for part in ("title", "abstract")]
        found = [formula for text in texts for formula in formulas.split(text)[1::2]]
        done = sum(mathml.from_tex(f.tex, display=f.display) is not None for f in found)
        start = time.process_time()
        for text in texts:
            typesetting.as_html(text)
        each = (time.process_time() - start) / len(records) * 1000
        print(f"{path}: {done / len(found):.1%} of {len(found):,} formulas; {each:.2f} ms a paper")


if __name__ == "__main__":
    main()
