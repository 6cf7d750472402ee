"""Every sample of the built-in formats' definitions gives the record that stands beside it."""

import random
import tomllib
from pathlib import Path

import pytest

from logsluice._core import read_line
from tests.view.pages import BUILT_IN

FILES = sorted((Path(__file__).parents[2] / "rust" / "core" / "formats").glob("*.toml"))
FORMATS = [each for file in FILES for each in tomllib.loads(file.read_text("utf-8"))["format"]]
SAMPLES = {
    f"{each['id']}-{number}": sample
    for each in FORMATS
    for number, sample in enumerate(each.get("sample", []), 1)
}
PREFIXES = {
    "[pod/shop-6d5f8c7b9-x2kq4/app] 2026-12-01T10:00:00.100200300Z ": "shop",
    "shop-1  | ": "shop",
    "Dec  1 10:00:00 fern shop[7]: ": "shop",
}


def read(line):
    return {name: value for name, value in read_line(line, BUILT_IN).items() if value}


def test_every_format_has_a_sample():
    assert len(FORMATS) > 40
    assert [each["id"] for each in FORMATS if not each.get("sample")] == []


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_sample(sample):
    assert {"line": sample["line"]} | read(sample["line"]) == sample


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_prefix_changes_only_the_service(prefix):
    def own(record):
        return {name: record.get(name) for name in ("level", "logger", "trace_id", "message")}

    for sample in SAMPLES.values():
        if "\n" not in sample["line"]:
            record = read(prefix + sample["line"])
            assert own(record) == own(sample), sample["line"]
            assert record["service"] == PREFIXES[prefix]


@pytest.mark.parametrize("level", ["50", '"50"', "50.0"])
def test_a_numbered_level(level):
    assert read(f'{{"level":{level},"msg":"no"}}')["level"] == "ERROR"


def test_a_damaged_line_is_still_read():
    rng = random.Random(1)
    lines = [sample["line"] for sample in SAMPLES.values()]
    for _ in range(20_000):
        line, other = rng.sample(lines, 2)
        insert = rng.choice(["", "é", "\n", " ", '"', "[", "]", "=", ":", "\\", "日"])
        tail = rng.choice([line, other, ""])
        damaged = line[: rng.randrange(len(line))] + insert + tail[rng.randrange(len(line)) :]
        assert isinstance(read_line(damaged, BUILT_IN)["message"], str)
