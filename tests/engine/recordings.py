"""The corpus, and what real Loki servers answered about it."""

import gzip
import json
from functools import cache
from pathlib import Path

DATA = Path(__file__).parents[1] / "data" / "loki"


@cache
def _lines(name):
    with gzip.open(DATA / f"{name}.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def corpus():
    return _lines("corpus")


def replies(version):
    return _lines(f"replies-{version}")
