"""What rows share, what folds, and what never shows."""

import json

import pytest

from logsluice._core import Masker
from tests.view.pages import ROW, entry, page, rows

HOUR_MS = 3_600_000
KUBERNETES = {f"label_{n}": f"shared-value-{n}" for n in range(12)}


@pytest.mark.parametrize("raw", [False, True])
def test_shared_labels_appear_once(raw):
    lines = [entry(f"line {n}", n, app="a", pod=f"p{n % 3}", **KUBERNETES) for n in range(100)]
    shown = page(lines, raw=raw)
    assert shown.shown == 100
    assert all(shown.text.count(f'{k}="{v}"') == 1 for k, v in KUBERNETES.items())


def test_each_row_leads_to_its_stream():
    lines = [
        entry("x", 0, app="api", pod="b", env="prod", node_pool="big"),
        entry("y", 1, app="api", pod="a", env="prod", level="warn", __stream_shard__="1"),
        entry("z", 2, app="web", env="prod", __tenant_id__="acme"),
    ]
    assert page(lines).text.splitlines() == [
        'all lines: {env="prod"}',
        'stream api#1: {app="api", node_pool="big", pod="b"}',
        'stream api#2: {app="api", pod="a"}',
        'stream web: {__tenant_id__="acme", app="web"}',
        "--- 2026-12-01 ---",
        "10:00:00.000 -     api#1  x",
        "10:00:00.001 WARN  api#2  y",
        "10:00:00.002 -     web  z",
    ]
    assert "__stream_shard__" not in page(lines, raw=True).text


@pytest.mark.parametrize("raw", [False, True])
def test_equal_lines_of_two_tenants_are_told_apart(raw):
    text = page([entry("same", 0, app="a", __tenant_id__=name) for name in "xy"], raw=raw).text
    assert text.count("same") == 2
    assert '__tenant_id__="x"' in text
    assert '__tenant_id__="y"' in text


def test_metadata_among_the_labels_makes_no_streams():
    lines = [entry("x", n, app="a", trace_id=f"t{n}", user=f"u{n}") for n in range(100)]
    text = page(lines).text
    assert text.startswith('all lines: {app="a"}\n--- ')
    assert text.endswith("10:00:00.099 -     a  x user=u99 [trace=t99]\n")


def test_labels_from_a_parser_stage_are_not_said_twice():
    def parsed(n):
        line = {"msg": f"m{n}", "app": "inner", "req": {"id": n}, "host": "h", "ok": True}
        labels = {"msg": f"m{n}", "app_extracted": "inner", "req_id": str(n), "host": "h"}
        return entry(line, n, app="a", ok="true", **labels)

    assert page([parsed(0), parsed(1)]).text.splitlines() == [
        'all lines: {app="a"}',
        "--- 2026-12-01 ---",
        "10:00:00.000 -     a  m0 app=inner req.id=0 host=h ok=true",
        "10:00:00.001 -     a  m1 app=inner req.id=1 host=h ok=true",
    ]


def test_a_field_that_all_rows_of_a_service_have_is_said_once():
    lines = [{"msg": "m", "n": n, "region": "eu", "rare": "x" if n else "y"} for n in range(3)]
    text = page(lines).text
    assert "\nevery shop line: region=eu\n" in text
    assert text.endswith("shop  m n=2 rare=x\n")


def test_runs_of_equal_lines_fold():
    ping = [{"time": n, "msg": "ping"} for n in range(5)]
    assert rows([*ping, "other", ping[0]]) == [
        "10:00:00.000 -     shop  ping [×5, last 10:00:00.004]",  # noqa: RUF001
        "10:00:00.005 -     shop  other",
        "10:00:00.006 -     shop  ping",
    ]


@pytest.mark.parametrize(
    "pair",
    [
        ["x" * 500 + "a", "x" * 500 + "b"],
        [{"msg": "m", "f": "x" * 300 + end} for end in "ab"],
        [{"msg": "m", "traceId": end} for end in "ab"],
        [{"msg": "m", "level": level} for level in ("info", "warn")],
        [entry("m", pod="a"), entry("m", pod="b")],
        [entry("m"), entry("m", 24 * HOUR_MS)],
    ],
)
def test_lines_that_differ_do_not_fold(pair):
    assert sum(bool(ROW.match(row)) for row in rows(pair)) == 2


def test_the_marked_entry_stands_apart_from_its_run():
    assert [row[:16] for row in rows(["ping"] * 5, mark=2)] == [
        "10:00:00.000 -  ",
        ">>> 10:00:00.002",
        "10:00:00.003 -  ",
    ]


@pytest.mark.parametrize("raw", [False, True])
def test_dates_and_clock_changes_are_marked(raw):
    night = -37 * 24 * HOUR_MS - 10 * HOUR_MS  # 2026-10-25T00:00Z, an hour before summer time ends
    lines = [entry(str(hour), night + hour * HOUR_MS) for hour in (-3, 0, 1)]
    text = page(lines, raw=raw, timezone="Europe/Berlin").text
    assert [line if "---" in line else line[:5] for line in text.splitlines()[1:]] == [
        "--- 2026-10-24 ---",
        "23:00",
        "--- 2026-10-25 ---",
        "02:00",
        "--- 2026-10-25 UTC+01 ---",
        "02:00",
    ]


def test_raw_rows_are_neither_parsed_nor_folded():
    lines = [
        entry('{"msg":"a"}', 0, {"trace_id": "t"}, app="a", pod='q"1'),
        entry("\x1b[31mone\x1b[m\n\tat two\n", 1, app="a", pod="2"),
        entry("é" * 4002, 2, app="a", pod="2"),
    ]
    assert rows(lines, raw=True) == [
        '10:00:00.000 {pod="q\\"1"} | trace_id="t"  {"msg":"a"}',
        '10:00:00.001 {pod="2"}  one',
        "    \tat two",
        f'10:00:00.002 {{pod="2"}}  {"é" * 4000}…[+2 chars]',
    ]


SECRET = "hunter2-Zx81Qp"
LEAKS = {
    "message": f"login password={SECRET}",
    "JSON field": {"msg": "m", "password": SECRET},
    "nested field": {"msg": "m", "db": {"password": SECRET}},
    "Serilog hole": {"@mt": "Using {Password}", "Password": SECRET},
    "logfmt": f'msg=m password="{SECRET}"',
    "colours": f"pass\x1b[1mword=\x1b[0m{SECRET}",
    "Docker": {"log": json.dumps({"msg": "m", "password": SECRET}), "stream": "stdout"},
    "trace heading": f"m\na.Error: postgres://u:{SECRET}@db/x\n\tat a.B.c(B.java:1)",
    "access line": f'::1 - - [t] "GET /?token={SECRET} HTTP/1.1" 200 1 "/?token={SECRET}" "-"',
    "label": entry("m", password=SECRET),
    "service": entry("m", app=f"password={SECRET}"),
    "metadata": entry("m", metadata={"api_key": SECRET}),
    "trace id": entry("m", metadata={"trace_id": f"token={SECRET}"}),
    "trace in metadata": entry("m", metadata={"exception_stacktrace": f"E: password={SECRET}"}),
}


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("line", LEAKS.values(), ids=LEAKS)
def test_secrets_are_masked_wherever_they_stand(line, raw):
    shown = page([line], raw=raw)
    assert SECRET[:6] not in shown.text
    assert shown.masked >= 1
    assert SECRET[:6] in page([line], raw=raw, masker=None).text


@pytest.mark.parametrize(("raw", "cut"), [(False, 400), (True, 4000)])
def test_secrets_are_masked_before_anything_is_cut(raw, cut):
    line = f"{'x' * (cut - 20)} postgres://u:{SECRET}@db"
    assert f"u:{SECRET[:6]}…" in page([line], raw=raw, masker=None).text
    assert SECRET[:6] not in page([line], raw=raw).text


def test_a_name_that_only_flattening_reveals_marks_a_secret():
    assert rows([{"msg": "m", "api": {"key": SECRET}}])[0].endswith("m api.key=[masked]")


def test_a_masking_pattern_sees_the_line_as_it_was_written():
    shown = page(['{"msg":"m","ssn":"078051120"}'], masker=Masker([r'"ssn":"(\d+)"']))
    assert shown.text.endswith("m ssn=[masked]\n")
    assert shown.masked == 1
