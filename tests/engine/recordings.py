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


def essence(body, any_streams=False):
    """A reply without statistics, the order of streams and ties, rounding, and error details."""
    document = json.loads(body)
    data = document.get("data")
    if isinstance(data, dict):
        del data["stats"]
        for item in data["result"]:
            labels = item.get("stream", {})
            if "__error_details__" in labels:
                labels["__error_details__"] = "..."
            if any_streams:
                labels["pod"] = "..."
            if "stream" in item:
                item["times"] = [value[0] for value in item["values"]]
                item["values"].sort(key=lambda value: value[:2])
            else:
                for point in item.get("values") or [item["value"]]:
                    point[1] = f"{float(point[1]):.14g}" if "." in point[1] else point[1]
        data["result"].sort(key=lambda item: sorted(item.get("stream", item.get("metric")).items()))
    elif data and isinstance(data[0], dict):
        data.sort(key=lambda labels: sorted(labels.items()))
    return document
