"""Random pipelines give the same lines and labels here as in Loki's own client.

The generator stays clear of the differences that docs/logql.md lists.
"""

import json
import random
from collections import Counter

import pytest

from logsluice._core import EngineCall
from tests.engine.logcli import logcli
from tests.engine.queries import ALWAYS, engine_of, entries
from tests.support import shop_logs

ROUNDS = 120
WORDS = ["error", "ERROR", "info", "Zoë", "a b", "x=y", 'say "hi"', "back\\slash", "", "日本"]
AMOUNTS = {
    "n": ["0", "7", "-3", "2.5", "1e3", "404", "many"],
    "took": ["15ms", "1.5s", "2m", "1h30m", "0", "12", "slow"],
    "size": ["512", "2KB", "1.5MiB", "3 kb", "10B", "big"],
}
LITERALS = {"n": ["7", "2.5", "404"], "took": ["15ms", "1s", "90m"], "size": ["2KB", "1MiB"]}
TEXT_LABELS = ["level", "msg", "req_method", "log_level", "source", "source_extracted", "absent"]
PARSERS = [
    *["json", "logfmt"] * 4,
    "logfmt --keep-empty",
    *["unpack"] * 2,
    "logfmt --strict",
    'logfmt level, n, size, req_method="took"',
    'json level, n, msg="req.method", took="list[1]"',
    r"regexp `(?P<level>[A-Z]{4,5}) (?P<n>\d+)?`",
    r"regexp `took\W+(?P<took>[\w.]+)`",
    'pattern `<msg> - - [<_>] "<level> <_>" <n> <size> <_>`',
    "pattern `<level> <msg>`",
]
REGEXES = ["(?i)error", r"\d{3} ", "^level", "info|WARN", r"\bjob\b", "[^ -~]", r"ms$", r"o.d\w+"]
PATTERNS = ["<_> - - <_>", "<_>level<_>", "level=<_>", '{<_>"n"<_>}', "<_>ms", "<_>", "n=<_> <_>1"]


def made_up_lines(rng):
    for _ in range(120):
        fields = {name: rng.choice(WORDS) for name in ("level", "msg", "source")}
        fields |= {name: rng.choice(values) for name, values in AMOUNTS.items()}
        fields = dict(rng.sample(sorted(fields.items()), rng.randint(1, 6)))
        if rng.random() < 0.5:
            pairs = (
                f"{name}={value if value.isalnum() else json.dumps(value, ensure_ascii=False)}"
                for name, value in fields.items()
            )
            yield " ".join([*pairs, rng.choice(["flag", "empty=", "log.level=warn", "9lives=1"])])
        else:
            more = {"req": {"method": "GET", "ok": True}, "list": [1, "2s"], "none": None, "f": 1.5}
            if rng.random() < 0.3:
                more["_entry"] = rng.choice([*WORDS, 3])
            yield json.dumps(fields | more, ensure_ascii=rng.random() < 0.5)


@pytest.fixture(scope="module")
def lines():
    shop = [record["line"].partition("\n")[0] for record in shop_logs.records(120, hours=1)]
    return [*shop, *made_up_lines(random.Random(1))]


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


def line_filter(rng):
    if rng.random() < 0.3:
        patterns = rng.sample(PATTERNS, rng.randint(1, 2))
        return f"{rng.choice(['|>', '!>'])} {' or '.join(map(quoted, patterns))}"
    if rng.random() < 0.4:
        return f"{rng.choice(['|~', '!~'])} {quoted(rng.choice(REGEXES))}"
    terms = rng.sample([word for word in WORDS if word] + ["e", "1"], rng.randint(1, 2))
    return f"{rng.choice(['|=', '!='])} {' or '.join(map(quoted, terms))}"


def label_test(rng, depth=0):
    kind = rng.random()
    if kind < 0.3 and depth < 2:
        joined = rng.choice([" and ", " or ", ", "]).join(
            label_test(rng, depth + 1) for _ in range(2)
        )
        return rng.choice([joined, f"({joined})"])
    if kind < 0.6:
        name = rng.choice(list(LITERALS))
        comparison = rng.choice(["==", "!=", "<", "<=", ">", ">="])
        return f"{name} {comparison} {rng.choice(LITERALS[name])}"
    if kind < 0.7:
        pattern = rng.choice(["[eE][a-zA-Z]+", ".+", "[a-z]{4}", "(?s)[G-I].*[OT]"])
        return f"{rng.choice(TEXT_LABELS)} {rng.choice(['=~', '!~'])} {quoted(pattern)}"
    return f"{rng.choice(TEXT_LABELS)} {rng.choice(['=', '!=', '!='])} {quoted(rng.choice(WORDS))}"


def reshaping(rng):
    a, b = rng.sample([*TEXT_LABELS, *AMOUNTS], 2)
    return rng.choice(
        [
            f'| line_format "<{{{{.{a}}}}}> {{{{ .{b} }}}}"',
            f'| line_format "{{{{.{a}}}}}: {{{{__line__}}}}"',
            f"| label_format {a}={b}",
            f'| label_format {a}="{{{{.{b}}}}}!"',
            f"| drop {a}, {b}",
            f'| drop {a}="error", __error__',
            f"| keep {a}, {b}",
        ]
    )


def pipeline(rng):
    """Label filters come straight after the parser: Loki runs them there wherever they stand."""
    chances = [
        (0.3, line_filter(rng)),
        (1, f"| {rng.choice(PARSERS)}"),
        (0.7, f"| {label_test(rng)}"),
        (0.2, f"| {label_test(rng)}"),
        (0.3, f'| __error__ {rng.choice(["=", "!="])} ""'),
        (0.5, reshaping(rng)),
        (0.3, reshaping(rng)),
        (0.2, line_filter(rng)),
    ]
    stages = [stage for chance, stage in chances if rng.random() < chance]
    # After a list of names, != would read as a part of that stage.
    return " ".join(f'|= "" {stage}' if stage[0] == "!" else stage for stage in stages)


def outcome(line, labels):
    """The words of an error's details are each program's own."""
    return line, *sorted(item for item in labels.items() if item[0] != "__error_details__")


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_pipeline_agrees_with_logcli(lines, seed):
    query = '{source="logcli"} ' + pipeline(random.Random(seed))
    engine = engine_of(lines, {"source": "logcli"})
    flags = ["--stdin", "--limit=0", "--include-common-labels", "--output=jsonl"]

    done = logcli(*flags, query, input="\n".join(lines).encode())

    assert done.returncode == 0, (query, done.stderr)
    theirs = Counter(
        outcome(row["line"], row["labels"]) for row in map(json.loads, done.stdout.splitlines())
    )
    ours = Counter(outcome(line, labels) for _, labels, line, _ in entries(engine, query))
    assert (list(ours - theirs)[:1], list(theirs - ours)[:1]) == ([], []), query
    # Counting takes shortcuts of its own, as it extracts only the labels that it needs.
    assert sum(engine.count(EngineCall(), query, ALWAYS, [], None)[0].values()) == ours.total()
