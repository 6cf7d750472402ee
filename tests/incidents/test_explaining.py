"""One generated incident of each kind, as the command line is scored on it."""

import pytest

from tests.incidents import SCENARIOS, explain, generate, score
from tests.support.process import EXECUTABLE


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_cause_is_found_and_a_calm_window_has_none(tmp_path, scenario):
    incident = generate(SCENARIOS.index(scenario), scenario)
    path = incident.write_export(tmp_path / "incident.jsonl")
    result = score(incident, explain(EXECUTABLE, incident, path))
    assert not {"not found", "not first", "who", "false alarm"} & set(result.misses())
