"""The parsers that are written in Python, on seeded mutations. Each must answer or refuse."""

import os
import random
import re
from contextlib import suppress
from zoneinfo import ZoneInfo

import pytest

import logsluice
from logsluice._logs.reading.cursor import Cursor
from logsluice._logs.time import Window, format_window, parse_window

ROUNDS = int(os.environ.get("LOGSLUICE_TEST_MUTATION_ROUNDS", "1"))
PIECES = [*'0-+.:,TZ "{}[]\\\0\né٣\ud800', "now", "ago", "9" * 19, "1e9", "null", "true", "w"]


def mutated(draw, text):
    for _ in range(draw.randint(1, 3)):
        at = draw.randrange(len(text) + 1)
        text = text[:at] + draw.choice([*PIECES, ""]) + text[at + draw.randrange(3) :]
    return text


def test_times():
    draw = random.Random(1)
    seeds = [
        "now-1h30m",
        "2 hours ago",
        "2027-03-28T02:30:00.250+09:00",
        "0001-01-01",
        "1803976200.5",
    ]
    seeds += ["9999-12-31 23:59:59", "2261-12-30", "1678-01-01T00:00-23:59", "-9223000000000000000"]
    outcomes = set()
    for _ in range(20_000 * ROUNDS):
        zone = ZoneInfo(draw.choice(["UTC", "Europe/Berlin", "Pacific/Kiritimati"]))
        start, end = (mutated(draw, draw.choice(seeds)) * draw.randrange(2) for _ in "12")
        try:
            window = parse_window(start, end, zone)
        except logsluice.LogsluiceError as error:
            outcomes.add(error.code)
            assert error.message.encode()
        else:
            outcomes.add("ok")
            assert -(2**63) < window.start < window.end < 2**63
            assert format_window(window, zone)
    assert outcomes == {"ok", "INVALID_ARGUMENT"}


def test_a_changed_cursor_is_refused_or_means_the_same():
    draw = random.Random(2)
    cursor = Cursor(Window(10**18, 2 * 10**18), True, 15 * 10**17, 7)
    text = cursor.encode("scope")
    assert Cursor.decode(text, "scope") == cursor
    for _ in range(20_000 * ROUNDS):
        with suppress(logsluice.LogsluiceError):
            assert Cursor.decode(mutated(draw, text), "scope") == cursor


@pytest.mark.parametrize("name", ["out.log", "out.gz", "out.parquet"])
def test_a_changed_manifest_never_crashes_a_resume(tmp_path, monkeypatch, name):
    monkeypatch.setenv("LOKI_MCP_DATA_DIR", str(tmp_path))
    monkeypatch.delenv("LOKI_MCP_CONNECTIONS_FILE", raising=False)
    source = tmp_path / "app.log"
    source.write_text("".join(f"2027-03-02T08:30:0{n // 3}Z line {n}\n" for n in range(20)))
    draw, outcomes = random.Random(name), set()

    def export(output):
        return logsluice.export(str(source), '{filename=~".+"}', output=output, resume=True)

    for number in range(100 * ROUNDS):
        output = export(tmp_path / f"{number}{name}").path
        manifest = output.with_name(f"{output.name}.manifest.json")
        text = manifest.read_text()
        numbers = list(re.finditer(r"(?<=: )\d+", text))
        for found in sorted(draw.sample(numbers, 2), key=lambda each: -each.start()):
            value = draw.choice([0, 1, int(found[0]) - 1, 2**32, 2**63 - 1, 2**64, -1])
            text = f"{text[: found.start()]}{value}{text[found.end() :]}"
        manifest.write_text(mutated(draw, text) if number % 4 == 0 else text, errors="replace")
        try:
            outcomes.add(type(export(output)))
        except logsluice.LogsluiceError as error:
            outcomes.add(type(error))
    assert outcomes == {logsluice.ExportReport, logsluice.LogsluiceError}
