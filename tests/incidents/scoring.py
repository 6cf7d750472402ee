"""Runs `logsluice explain` on an incident, and holds its findings against the truth."""

import json
import re
import subprocess
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePath

from tests.incidents.incident import Cause, Incident, iso


@dataclass(frozen=True)
class Verdict:
    """How one cause was reported. None stands for a question that does not arise."""

    cause: Cause
    rank: int | None
    since_is_near: bool | None = None
    who_is_right: bool | None = None
    herald_is_named: bool | None = None


@dataclass(frozen=True)
class Score:
    scenario: str
    verdicts: list[Verdict]
    # Findings beyond one for each cause.
    surplus: int

    @property
    def found(self):
        return all(verdict.rank is not None for verdict in self.verdicts)

    @property
    def first(self):
        return any(verdict.rank == 0 for verdict in self.verdicts)

    def misses(self):
        checks = {
            "not found": self.found,
            "not first": self.first or not self.found or not self.verdicts,
            "since": all(verdict.since_is_near is not False for verdict in self.verdicts),
            "who": all(verdict.who_is_right is not False for verdict in self.verdicts),
            "rare line": all(verdict.herald_is_named is not False for verdict in self.verdicts),
            "surplus" if self.verdicts else "false alarm": not self.surplus,
        }
        return [name for name, passed in checks.items() if not passed]


def explain_arguments(incident: Incident, path):
    """`path` is the incident's export, or its folder of plain files."""
    query = '{filename=~".+"}' if path.is_dir() else incident.query
    window = ["--start", iso(incident.start), "--end", iso(incident.end)]
    baseline = ["--compare-to", iso(incident.compare_to)] if incident.compare_to else []
    return ["explain", str(path), query, *window, *baseline]


def explain(executable, incident, path):
    command = [executable, *explain_arguments(incident, path), "--json"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        raise RuntimeError(f"seed {incident.seed}: exit code {done.returncode}: {done.stderr}")
    return json.loads(done.stdout)["findings"]


def score(incident, findings):
    verdicts = [_judge(incident, cause, findings) for cause in incident.causes]
    matched = sum(verdict.rank is not None for verdict in verdicts)
    return Score(incident.scenario, verdicts, len(findings) - matched)


def totals(scores):
    """For each measure, how many passed and of how many."""
    incidents = [one for one in scores if one.verdicts]
    verdicts = [verdict for one in incidents for verdict in one.verdicts]
    answers = {
        "every cause is in the findings": [one.found for one in incidents],
        "a cause is first": [one.first for one in incidents],
        "since is near": [verdict.since_is_near for verdict in verdicts],
        "who is right": [verdict.who_is_right for verdict in verdicts],
        "the rare line is named": [verdict.herald_is_named for verdict in verdicts],
        "no surplus finding": [not one.surplus for one in incidents],
        "a calm window gives none": [not one.surplus for one in scores if not one.verdicts],
    }
    return {
        name: (values.count(True), len(values) - values.count(None))
        for name, values in answers.items()
    }


def _judge(incident, cause, findings):
    for rank, finding in enumerate(findings):
        if finding["kind"] in cause.kinds and _is_service(finding["service"], cause.service):
            return Verdict(
                cause,
                rank,
                _since_is_near(incident, cause, finding["since"]),
                _who_is_right(incident, cause, (finding.get("who") or {}).get("values", {})),
                cause.herald and _names_herald(cause.herald, finding.get("before") or []),
            )
    return Verdict(cause, None)


def _is_service(shown, service):
    # A plain file is named after its pod.
    return shown == service or PurePath(shown or "").name.startswith(f"{service}-")


def _since_is_near(incident, cause, since):
    """Within a twentieth of the window, or five of the usual pauses between affected lines."""
    pause = ((cause.until or incident.end) - cause.since) / cause.affected
    tolerance = max((incident.end - incident.start) / 20, 5 * pause)
    return bool(since) and abs(datetime.fromisoformat(since).timestamp() - cause.since) <= tolerance


def _who_is_right(incident, cause, values):
    """Every true value is named, and no innocent trait. A route or the like does no harm."""
    named = all(
        any(re.search(rf"(?<!\w){re.escape(truth)}(?!\w)", str(value)) for value in values.values())
        for truth in cause.who.values()
    )
    innocent = {*incident.system.traits, "cohort", "user", "partition"} - cause.who.keys()
    return named and not innocent & values.keys()


def _names_herald(herald, before):
    return any(herald.marker in line["text"] for line in before)
