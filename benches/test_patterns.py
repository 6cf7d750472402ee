"""The pattern miner beside Drain3, on logs whose true templates are known.

Set LOGSLUICE_LOGHUB to a folder that holds `*_structured.csv` or `*_structured.csv.gz` files of
https://github.com/logpai/loghub, at any depth. Android, Apache, BGL, HealthApp, Linux, Proxifier,
Spark and Zookeeper were used while the miner was developed, so their scores flatter it.
"""

import csv
import gzip
import os
from collections import Counter
from pathlib import Path
from statistics import mean

import pytest

from benches.measuring import best_cpu_seconds
from logsluice import group_lines

GENERIC_MASKS = [
    r"(?<![A-Za-z0-9])\d{1,3}(\.\d{1,3}){3}(:\d+)?",
    r"\b0x[0-9a-fA-F]+\b",
    r"(?<![A-Za-z0-9])[-+]?\d+(\.\d+)?(?![A-Za-z0-9])",
]


@pytest.fixture(scope="module")
def systems():
    folder = os.environ.get("LOGSLUICE_LOGHUB")
    if not folder:
        pytest.skip("LOGSLUICE_LOGHUB does not name a loghub folder")
    found = {}
    for path in sorted(Path(folder).rglob("*_structured.csv*")):
        opener = gzip.open if path.suffix == ".gz" else open
        with opener(path, "rt", encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        found[path.name.split("_")[0]] = [r["Content"] for r in rows], [r["EventId"] for r in rows]
    assert found, f"no *_structured.csv in {folder}"
    return found


def drain(lines):
    from drain3 import TemplateMiner
    from drain3.masking import MaskingInstruction
    from drain3.template_miner_config import TemplateMinerConfig

    config = TemplateMinerConfig()
    config.masking_instructions = [MaskingInstruction(mask, "*") for mask in GENERIC_MASKS]
    miner = TemplateMiner(config=config)
    return [miner.add_log_message(line)["cluster_id"] for line in lines]


def grouping_accuracy(found, truth):
    """The share of lines whose group is exactly their true group."""
    found_sizes, true_sizes = Counter(found), Counter(truth)
    pairs = Counter(zip(found, truth, strict=True))
    right = sum(n for (f, t), n in pairs.items() if n == found_sizes[f] == true_sizes[t])
    return right / len(truth)


def test_accuracy(systems):
    pytest.importorskip("drain3")
    scores = {
        name: [grouping_accuracy(miner(lines), truth) for miner in (group_lines, drain)]
        for name, (lines, truth) in systems.items()
    }
    scores["mean"] = [mean(column) for column in zip(*scores.values(), strict=True)]
    print(f"\n{'grouping accuracy':<18} logsluice  Drain3")
    for name, (ours, theirs) in scores.items():
        print(f"{name:<18} {ours:9.3f} {theirs:7.3f}")
    assert scores["mean"][0] >= 0.88


def test_speed(benchmark, systems):
    pytest.importorskip("drain3")

    def group_all(miner):
        return [miner(lines) for lines, _ in systems.values()]

    total = sum(map(len, benchmark(group_all, group_lines)))
    ours = best_cpu_seconds(lambda: group_all(group_lines), rounds=20)
    theirs = best_cpu_seconds(lambda: group_all(drain), rounds=3)
    print(
        f"\nlines per CPU second: logsluice {total / ours:,.0f}, Drain3 {total / theirs:,.0f};"
        f" {theirs / ours:.0f} times as fast"
    )
