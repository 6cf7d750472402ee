"""How often `explain` finds the cause of a generated incident, and stays silent in a calm window.

Seeds from 10,000 up are kept for this measurement. Develop on lower ones, with
`python -m tests.incidents`: a seed whose misses were studied measures nothing.
"""

import os

import pytest

from tests.incidents import explain, generate, score, totals
from tests.support.process import EXECUTABLE

FIRST_SEED = 10_000
RUNS = int(os.environ.get("LOGSLUICE_BENCH_INCIDENTS", "400"))

pytestmark = pytest.mark.timeout(3600)


def test_incidents_that_nobody_developed_on(tmp_path, capsys):
    scores = []
    for seed in range(FIRST_SEED, FIRST_SEED + RUNS):
        incident = generate(seed)
        path = incident.write_export(tmp_path / "incident.jsonl")
        scores.append(score(incident, explain(EXECUTABLE, incident, path)))
    figures = totals(scores)
    with capsys.disabled():
        print(f"\nseeds {FIRST_SEED} to {FIRST_SEED + RUNS - 1}")
        for name, (passed, asked) in figures.items():
            print(f"{name:<32} {passed} of {asked}")
    found, incidents = figures["every cause is in the findings"]
    silent, calm = figures["a calm window gives none"]
    assert found >= 0.9 * incidents
    assert silent >= 0.95 * calm
