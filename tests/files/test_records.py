"""Formats that wrap each line: exports, logcli's output, Docker and CRI."""

import json
import shutil
import subprocess

import pytest

from tests.files.reading import ALL_TIME, at
from tests.support.outside import need

TIME = "2026-12-01T10:00:00.123456789Z"
TS = at("2026-12-01 10:00:00.123456789")


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def docker(*pieces):
    records = (
        {"log": text + "\n" * is_last, "stream": stream, "time": TIME}
        for stream, is_last, text in pieces
    )
    return jsonl(*records)


def cri(*pieces):
    return "".join(f"{TIME} {stream} {'PF'[is_last]} {text}\n" for stream, is_last, text in pieces)


def test_an_export_has_its_own_times_and_labels_and_no_more(logs_of):
    entries = [
        (5, {"app": "a"}, "2020-01-01 00:00:00 another time\n\n  kept \r\n", {"trace_id": "t"}),
        (6, {"app": 'b"é', "filename": "own.log"}, "", {}),
    ]
    records = [
        {"ts": str(ts), "labels": labels, "line": line, "metadata": metadata}
        for ts, labels, line, metadata in entries
    ]
    logs = logs_of(jsonl(*records), labels={"job": "local"})
    assert logs.entries('{app=~".+"}') == entries
    assert logs.ask("label_names", ALL_TIME) == ["app", "filename"]
    assert logs.entries('{job="local"}') == []
    assert "only its own labels" in logs.notes[0]


@pytest.mark.parametrize("text", ["Zoë", 'say "hi"', "a\\b", "a/b", "\t"])
def test_a_filter_finds_text_that_the_file_escapes(logs_of, text):
    record = {"ts": "1", "labels": {"app": "a"}, "line": f"<{text}>"}
    logs = logs_of(jsonl(record).replace("/", "\\/"))
    assert logs.lines(f'{{app="a"}} |= `{text}`') == [f"<{text}>"]


def test_a_record_that_is_cut_off_is_kept_as_text(logs_of):
    logs = logs_of(jsonl({"ts": "7", "labels": {"app": "a"}, "line": "whole"}) + '{"ts": "8", "la')
    assert logs.timed_lines('{app="a"}') == [(7, "whole")]
    assert "not whole records" in logs.notes[0]
    assert logs.timed_lines() == [(7, '{"ts": "8", "la')]


def test_json_with_other_members_is_no_wrapper(logs_of):
    line = json.dumps({"timestamp": TIME, "line": "12", "msg": "syntax"})
    assert logs_of(line).timed_lines() == [(TS, line)]


def test_logcli_records_add_their_labels_to_those_of_the_file(logs_of, tmp_path):
    records = [
        {"labels": {"job": "own", "pod": "p"}, "line": "first", "timestamp": TIME},
        {"line": "second", "timestamp": TIME},
    ]
    name = str(tmp_path / "app.log")
    assert logs_of(jsonl(*records), labels={"job": "local"}).entries() == [
        (TS, {"filename": name, "job": "own", "pod": "p"}, "first", {}),
        (TS, {"filename": name, "job": "local"}, "second", {}),
    ]


def test_the_output_of_the_real_logcli(logs_of):
    logcli = need(shutil.which("logcli"), "logcli is not installed (conda-forge: loki-logcli)")
    lines = ['level=info msg="<a> & b"', "level=error msg=Zoë"]
    command = [logcli, "--stdin", "query", "--quiet", "--output=jsonl", "| logfmt"]
    logs = logs_of(subprocess.check_output(command, input="\n".join(lines).encode()))
    assert sorted(logs.lines()) == sorted(lines)
    assert logs.lines('{level="error"}') == lines[1:]


@pytest.mark.parametrize("spell", [docker, cri])
def test_a_container_line_is_unwrapped_and_its_pieces_are_joined(logs_of, spell):
    logs = logs_of(
        spell(
            ("stdout", False, "a long nee"),
            ("stderr", True, '{"level":"error"}'),
            ("stdout", True, "dle line"),
            ("stdout", False, "never finished"),
        )
    )
    assert logs.lines('{filename=~".+"} |= "needle"') == ["a long needle line"]
    assert logs.count('{filename=~".+"} | stream="stderr" | json | level="error"') == 1
    assert [(ts, line, metadata) for ts, _, line, metadata in logs.entries()] == [
        (TS, "a long needle line", {"stream": "stdout"}),
        (TS, '{"level":"error"}', {"stream": "stderr"}),
        (TS, "never finished", {"stream": "stdout"}),
    ]
