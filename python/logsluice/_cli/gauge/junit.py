"""Gauge's results as test cases, and those as JUnit XML."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from logsluice._cli.gauge import text
from logsluice._gauge.wire import Json


@dataclass(frozen=True)
class Case:
    name: str
    lines: Sequence[str] = ()
    failure: bool = False
    skipped: bool = False
    optional: bool = False
    """Skipping it does not make the run incomplete."""


def check_cases(checks: list[Json], failing: Collection[str]) -> list[Case]:
    cases = []
    for check in checks:
        findings, status = check["findings"], check["status"]
        skipped = status in ("untested", "ignored")
        failure = not skipped and any(finding["severity"] in failing for finding in findings)
        lines = [*map(text.finding_line, findings)]
        cases.append(Case(check["name"], lines, failure, skipped, optional=True))
    return cases


def lint_cases(rules: Sequence[str], issues: list[Json], failing: Collection[str]) -> list[Case]:
    """One case for each rule, so that a CI server can follow it from run to run."""
    cases = []
    for rule in rules:
        found = [issue for issue in issues if issue["rule"] == rule]
        failure = any(issue["severity"] in failing for issue in found)
        cases.append(Case(rule, [*map(text.issue_line, found)], failure))
    return cases


def report_cases(found: Json) -> list[Case]:
    cases = []
    for index, trace_id in enumerate(found["trace_ids"]):
        cases.append(Case(trace_id))
        if "evaluations" in found:
            cases += _criteria_cases(found["evaluations"][index], f"{trace_id} ")
        if "comparisons" in found:
            comparison = found["comparisons"][index]
            worse = comparison["overall_verdict"] in ("degraded", "mixed")
            cases.append(Case(f"{trace_id} baseline", [text.comparison_line(comparison)], worse))
    return cases


def replay_cases(found: Json) -> list[Case]:
    cases = [
        Case(
            f"call {call['sequence']}: {text.subject(call)}",
            text.call_lines(call),
            failure=call["status"] in ("changed", "broken"),
            skipped=call["status"] == "skipped",
        )
        for call in found["calls"]
    ]
    if (changes := found["breaking_changes"]) is not None:
        cases.append(Case("schemas", [*map(text.change_line, changes)], bool(changes)))
    if changes := found["other_changes"]:
        cases.append(Case("other changes", [*map(text.change_line, changes)]))
    if "problem" in found:
        cases.append(Case("calls", [found["problem"]], failure=True))
    if "evaluation" in found:
        cases += _criteria_cases(found["evaluation"], "")
    return cases


def _criteria_cases(evaluation: Json, prefix: str) -> Iterator[Case]:
    for name, check in evaluation["criteria_evaluation"].items():
        if check:
            yield Case(prefix + name, [text.check_line(name, check)], not check["passed"])


def render(name: str, cases: Sequence[Case]) -> bytes:
    root = Element("testsuites")
    suite = SubElement(
        root,
        "testsuite",
        name=name,
        tests=str(len(cases)),
        failures=str(sum(case.failure for case in cases)),
        skipped=str(sum(case.skipped for case in cases)),
        errors="0",
    )
    for case in cases:
        element = SubElement(suite, "testcase", classname=name, name=text.printable(case.name))
        lines = [*map(text.printable, case.lines)]
        if case.failure or case.skipped:
            tag = "failure" if case.failure else "skipped"
            SubElement(element, tag, message=lines[0]).text = "\n".join(lines)
        elif lines:
            SubElement(element, "system-out").text = "\n".join(lines)
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"
