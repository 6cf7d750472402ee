"""Scores `logsluice explain` on seeded incidents, and prints each miss beside the truth."""

import argparse
import shlex
import shutil
import sysconfig
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.incidents import SCENARIOS, explain, generate, score, totals
from tests.incidents.incident import iso
from tests.incidents.scoring import explain_arguments


def seeds(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def read_arguments():
    installed = shutil.which("logsluice", path=sysconfig.get_path("scripts"))
    parser = argparse.ArgumentParser(prog="python -m tests.incidents", description=__doc__)
    add = parser.add_argument
    add("--seeds", type=seeds, default="0-19", help="N or N-M; 10000 and up are the benchmark's")
    add("--scenario", choices=SCENARIOS, help="by default, each seed has its own")
    add("--keep", type=Path, metavar="DIR", help="leave the logs in this folder")
    add("--plain", action="store_true", help="write a plain file for each pod, not an export")
    add("--truth", action="store_true", help="only write the logs and print the truth")
    add("--executable", default=installed, help="the logsluice to score")
    return parser.parse_args()


def print_truth(incident, path, misses):
    system = incident.system
    formats = ",".join(sorted({service.format for service in system.services}))
    ids = ",".join(sorted({service.id_name or "none" for service in system.services}))
    print(f"\nseed {incident.seed} {incident.scenario}: {', '.join(misses)}")
    print(f"  {len(incident.entries):,} lines; formats {formats}; ids {ids}")
    print(f"  logsluice {shlex.join(explain_arguments(incident, path))}")
    for cause in incident.causes:
        until = f" until {iso(cause.until)}" if cause.until else ""
        print(f"  truth: {cause.name} in {cause.service} since {iso(cause.since)}{until}")
        print(f"      who {cause.who}, share {cause.share}, {cause.affected} affected")
        if herald := cause.herald:
            print(f"      after {iso(herald.time)} {herald.service} …{herald.marker}…")


def print_findings(findings):
    for finding in findings:
        print(f"  found: {finding['kind']} in {finding['service']} since {finding['since']}")
        print(f"      {finding['summary']}")
        if who := finding.get("who"):
            print(f"      who {who['values']}")
        for line in finding.get("before") or []:
            print(f"      after {line['time']} {line['service']} {line['text'][:100]}")


def print_totals(scores):
    by_scenario = defaultdict(list)
    for one in scores:
        by_scenario[one.scenario].append(one)
    print(f"\n{'scenario':<20} runs found first surplus flawless")
    for name, group in by_scenario.items():
        found, first = sum(one.found for one in group), sum(one.first for one in group)
        found, first = ("-", "-") if name == "calm" else (found, first)
        surplus, flawless = sum(s.surplus for s in group), sum(not s.misses() for s in group)
        print(f"{name:<20} {len(group):>4} {found:>5} {first:>5} {surplus:>7} {flawless:>8}")
    print()
    for name, (passed, asked) in totals(scores).items():
        print(f"{name:<32} {passed} of {asked}")


def run(seed, folder, options):
    incident = generate(seed, options.scenario)
    path = folder / f"{seed}-{incident.scenario}"
    if options.plain:
        path = incident.write_plain(path)
    else:
        path = incident.write_export(path.with_suffix(".jsonl"))
    if options.truth:
        print_truth(incident, path, [])
        return None
    findings = explain(options.executable, incident, path)
    result = score(incident, findings)
    if misses := result.misses():
        print_truth(incident, path, misses)
        print_findings(findings)
    return result


def main():
    options, scores = read_arguments(), []
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as scratch:
            scores.append(run(seed, options.keep or Path(scratch), options))
    if not options.truth:
        print_totals(scores)


main()
