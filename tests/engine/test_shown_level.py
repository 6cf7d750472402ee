"""The level that a reply shows, as `level` and `detected_level` in a query."""

import random

import pytest

from logsluice._core import EngineCall, Formats
from logsluice._logs.time import SECOND
from tests.engine.queries import ALWAYS, engine_of, entries

ALL = '{app="a"} '
LINES = {
    "text": "2026-03-04 10:00:01 ERROR [main] shop.Cart - lost",
    "warning": "2026-03-04 10:00:02 WARNING slow",
    "pino": '{"level":50,"msg":"lost"}',
    "severe": '{"level":"SEVERE","msg":"lost"}',
    "nested": '{"log":{"level":"ERROR"},"message":"lost"}',
    "logfmt": "level=info msg=fine",
    "none": "nothing to see",
}
NAMES = {line: name for name, line in LINES.items()}


def reading(lines, **stream):
    return engine_of(lines, **stream).reading(Formats(["app"]))


ENGINE = reading(LINES.values())


def count_by(engine, stages, name):
    (counts,) = engine.count(EngineCall(), ALL + stages, ALWAYS, [name], None)
    return {group[0]: lines for group, lines in counts.items()}


@pytest.mark.parametrize(
    ("stages", "passing"),
    [
        ('| level="error"', "text pino severe nested"),
        ('| level="ERROR"', "text pino severe nested"),
        ('| detected_level="error"', "text pino severe nested"),
        ('| level="SEVERE"', "severe"),
        ('| level="warn"', "warning"),
        ('| level="warning"', "warning"),
        ('| level=~"(?i)warn|info"', "warning logfmt"),
        ('| level!="ERROR"', "warning logfmt none"),
        ('| level=""', "none"),
        ('| detected_level="unknown"', "none"),
        ('| json | level="error"', "text nested"),
        ('| json | level="50"', "pino"),
        ('| json | detected_level="error"', "text pino severe nested"),
        ('| logfmt | level="error"', "text pino severe nested"),
        ('| drop level | level="error"', ""),
        ('| keep level | level="warn"', "warning"),
        ('| label_format lvl=level | lvl="warn" | level=""', "warning"),
    ],
)
def test_filtering(stages, passing):
    assert [NAMES[line] for _, _, line, _ in entries(ENGINE, ALL + stages)] == passing.split()


def test_grouping_joins_spellings():
    assert count_by(ENGINE, "", "level") == {"error": 4, "warn": 1, "info": 1, "": 1}
    assert count_by(ENGINE, "", "detected_level")["unknown"] == 1


def test_a_real_label_wins_and_stays_dropped():
    engine = reading([LINES["text"]], labels={"app": "a", "level": "Audit"})
    assert count_by(engine, "", "level") == {"Audit": 1}
    assert count_by(engine, '| level="audit"', "level") == {}
    assert count_by(engine, "| drop level", "level") == {"": 1}


def test_the_level_is_no_label_of_the_entry():
    assert entries(ENGINE, ALL + '| level="warn"')[0][1] == {"app": "a"}


def test_a_rewritten_line_keeps_its_level_and_a_packed_one_gains_it():
    assert count_by(ENGINE, '|= "slow" | line_format "x"', "level") == {"warn": 1}
    assert count_by(reading([r'{"_entry":"level=\u0077arn a=1"}']), "| unpack", "level") == {
        "warn": 1
    }


@pytest.mark.parametrize(
    "query",
    [
        "sum by (level) (count_over_time(§[9s]))",
        "max by (level) (count_over_time(§[9s]))",
        'sum by (level) (label_replace(count_over_time(§[9s]), "x", "$1", "level", "(.*)"))',
    ],
)
def test_metrics(query):
    found = ENGINE.metrics(EngineCall(), query.replace("§", ALL), (9 * SECOND, 9 * SECOND), 1)
    values = {labels.get("level"): points[0][1] for labels, points in found}
    assert values == {"error": 4, "warn": 1, "info": 1, None: 1}


def test_an_engine_without_formats_knows_only_real_labels():
    assert count_by(engine_of(LINES.values()), "", "level") == {"": len(LINES)}


@pytest.mark.parametrize("parser", ["json", "logfmt"])
def test_passing_over_lines_unparsed_loses_none(parser):
    rng = random.Random(3)
    members = ['"level":"info"', '"level":null', '"log":{"level":"ERR"}', '"severity":"SEVERE"']
    pairs = ["level=info", "level=", 'msg="a level=x"', "lvl=ERR", "sublevel=2", "ERROR"]
    lines = ["{" + ",".join(rng.sample(members, 2)) + "}" for _ in range(50)]
    lines += [" ".join(rng.sample(pairs, 3)) for _ in range(200)]
    engine, stages = reading(lines), f'{ALL} | {parser} | level="error"'
    # No text is required of a line that may pass in either of two ways.
    assert entries(engine, stages) == entries(engine, f'{stages} or absent="x"') != []


def test_an_empty_selector_takes_every_stream():
    assert len(entries(ENGINE, "{}")) == len(entries(ENGINE, '{app!="b"}')) == len(LINES)
