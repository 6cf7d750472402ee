"""The logs in `cases`, through the commands. They run in this process, because there are many."""

import json
import os
import re
import shutil
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

from logsluice._cli import app
from tests.files.reading import EVERY_FILE

FOLDER = Path(__file__).with_name("cases")
CASES = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_bytes().splitlines()]
GRADES = {"error": "error", "fatal": "error", "warn": "warn", "warning": "warn", "severe": "error"}


def having(*keys):
    chosen = [case for case in CASES if case.keys() & keys]
    return pytest.mark.parametrize("case", chosen, ids=[case["file"] for case in chosen])


@pytest.fixture
def run(case, tmp_path, monkeypatch, capfd):
    """Runs a command on a copy of the case's file, and gives its output and its exit code."""
    source, path = FOLDER / case["file"], tmp_path / case["file"]
    (shutil.copytree if source.is_dir() else shutil.copy)(source, path)
    modified = datetime.fromisoformat(case.get("mtime", "2026-03-05T00:00:00Z")).timestamp()
    for each in tmp_path.rglob("*"):
        os.utime(each, (modified, modified))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))

    def command(name, pipeline="", *flags):
        code = 0
        try:
            app.run("logsluice", [name, str(path), f"{EVERY_FILE} {pipeline}", *flags])
        except SystemExit as stop:
            code = stop.code
        return capfd.readouterr().out, code

    return command


def exported(run):
    text, code = run("export", "", "--output", "-", "--format", "jsonl")
    return [json.loads(line) for line in text.split("\n") if line], code


def test_every_file_has_a_case_and_every_key_a_test():
    files = {each.name for each in FOLDER.iterdir()} - {
        "cases.jsonl",
        "README.md",
        ".gitattributes",
    }
    assert files == {case["file"] for case in CASES}
    checked = {"entries", "times", "exit", "levels", "matches", "apart", "order"}
    assert {key for case in CASES for key in case} == checked | {"file", "kind", "source", "mtime"}


@having("entries", "times", "exit")
def test_export(case, run):
    entries, code = exported(run)
    moments = [datetime.fromtimestamp(int(each["ts"]) // 10**9, UTC) for each in entries]
    times = [f"{moment:%Y-%m-%dT%H:%M:%SZ}" for moment in moments]
    found = {"entries": len(entries), "times": times, "exit": code}
    assert found == found | {key: case[key] for key in found.keys() & case}


@having("levels")
@pytest.mark.parametrize(
    ("command", "row"),
    [
        (["count", "", "--group-by", "level"], r"^(\w+) +(\d+)$"),
        (["summarize"], r"^([A-Z]+) \S+ (\d+) "),
    ],
    ids=["count", "summarize"],
)
def test_levels(case, run, command, row):
    totals = Counter()
    for level, lines in re.findall(row, run(*command)[0], re.MULTILINE):
        totals[GRADES.get(level.lower())] += int(lines)
    assert {grade: totals[grade] for grade in case["levels"]} == case["levels"]


@having("matches")
def test_matches(case, run):
    for match in case["matches"]:
        total = re.search(r"total: (\d+)", run("count", match["query"])[0])
        assert (int(total[1]) if total else 0) == match["count"], match["query"]


@having("apart")
def test_patterns_are_apart(case, run):
    def patterns(*texts):
        pipeline = "|= " + " or ".join(json.dumps(text, ensure_ascii=False) for text in texts)
        return int(re.search(r"(\d+) patterns?", run("summarize", pipeline)[0])[1])

    for one, other in case["apart"]:
        assert patterns(one, other) >= patterns(one) + patterns(other) >= 2


@having("order")
def test_order(case, run):
    entries, _ = exported(run)
    lines, wanted = [each["line"] for each in entries], case["order"]
    # A page that stops short of the file's start is made in another way than a whole one.
    rest = len(lines) - next(at for at, line in enumerate(lines) if wanted[0] in line)
    for text in (
        "\n".join(lines),
        run("query", "", "--order", "oldest")[0],
        run("query", "", "--limit", str(rest))[0],
        run("context", "", "--time", entries[-1]["ts"], "--before", str(rest - 1))[0],
    ):
        assert sorted(wanted, key=text.index) == wanted
