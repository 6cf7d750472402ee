"""Local files through the command line and through MCP."""

import gzip
import json
import os
import re
from pathlib import Path

import pytest

from tests.engine.recordings import DATA, corpus
from tests.files.reading import EVERY_FILE, Logs, at, write
from tests.support.process import call_error, call_text

APP_LOG = """\
2020-03-01 10:00:00,100 INFO started
2020-03-01 10:00:01,200 ERROR payment failed
java.net.ConnectException: Connection refused
\tat com.example.Pay.charge(Pay.java:12)
2020-03-01 10:00:02,300 INFO recovered
"""
THAT_DAY = {"start": "2020-03-01T00:00:00Z", "end": "2020-03-02T00:00:00Z"}


@pytest.fixture
def run(product):
    write(product.home / "app.log", APP_LOG)

    def succeed(*arguments):
        done = product.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    return succeed


def test_a_path_needs_no_configuration_and_means_the_whole_file(run):
    text = run("query", "./app.log", EVERY_FILE + ' |= "ERROR"')
    assert "# 1 line, complete" in text
    assert re.search(r"10:00:01\.200 ERROR .*payment failed\n.*refused\n.*Pay\.java:12", text)


def test_an_empty_result_says_what_the_files_cover(run):
    text = run("query", "app.log", EVERY_FILE, "--start", "now-1h")
    assert "cover 2020-03-01T10:00:00.100Z to 2020-03-01T10:00:02.300Z" in text


def test_a_glob_counts_a_rotated_set(product, run):
    write(product.home / "app.log.1.gz", gzip.compress(b"2020-02-29 23:00:00 INFO older\n"))
    text = run("count", "app.log*", EVERY_FILE, "--group-by", "filename")
    assert "total: 4 lines" in text
    assert re.search(r"app\.log\.1\.gz\W+1\b", text)


def test_an_ambiguous_date_fails_until_its_format_is_given(product, run):
    write(product.home / "eu.log", "01/02/2020 10:00:00 up\n")
    refused = product.run("query", "eu.log", EVERY_FILE)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "timeFormat" in refused.stderr
    settings = ["--time-format", "dd/MM/yyyy", "--timezone", "Europe/Berlin"]
    run("export", "eu.log", EVERY_FILE, "--output", "eu.jsonl", *settings)
    assert Logs(product.home / "eu.jsonl").times() == [at("2020-02-01 09:00:00")]


@pytest.mark.parametrize("name", ["copy.jsonl", "copy.jsonl.gz", "copy.jsonl.zst", "copy.parquet"])
def test_an_export_reads_back_as_what_was_exported(product, run, name):
    query, output = '{namespace=~".+"}', product.home / "exports" / name
    form = name.split(".")[1]
    run("export", DATA / "corpus.jsonl.gz", query, "--format", form, "--output", output)
    copy = Logs(output.parent / "*")
    assert copy.entries(query) == Logs(DATA / "corpus.jsonl.gz").entries(query)
    assert (copy.count(query), copy.notes) == (len(corpus()), [])


SKIPPED = {
    "packed": lambda path: write(path, b"7z\xbc\xaf\x27\x1c\0\4"),
    "binary": lambda path: write(path, b"\x7fELF" + b"\1\0" * 50),
    "damaged": lambda path: write(path, gzip.compress(APP_LOG.encode())[:-20]),
    "pipe": getattr(os, "mkfifo", lambda _: pytest.skip("no named pipes here")),
}


@pytest.mark.parametrize("kind", SKIPPED)
def test_an_export_that_left_out_a_file_is_not_complete(product, run, kind):
    SKIPPED[kind](product.home / "app.log.1")
    done = product.run("export", "app.log*", EVERY_FILE, "--output", "all.jsonl")
    assert (done.returncode, "Incomplete" in done.stderr) == (3, True)
    assert "app.log.1" in done.stderr
    assert "verified" not in done.stdout + done.stderr
    assert Logs(product.home / "all.jsonl").count(f'{EVERY_FILE} |= "recovered"') == 1


def test_a_complete_export_has_the_lines_above_the_first_time(product, run):
    source = Path(__file__).with_name("cases") / "banner-dropped.log"
    assert "Complete and verified" in run("export", source, EVERY_FILE, "--output", "all.jsonl")
    exported = "\n".join(Logs(product.home / "all.jsonl").lines())
    assert exported.splitlines() == source.read_text("utf-8").splitlines()


async def test_every_tool_works_on_a_files_connection(product):
    path = write(product.data_dir / "logs" / "app.log", APP_LOG)
    write(product.data_dir / "secret.log", APP_LOG)
    document = {"connections": {"local": {"files": ["logs/*.log"], "labels": {"job": "shop"}}}}
    # As Windows PowerShell saves it.
    product.configure({}).write_text(json.dumps(document), encoding="utf-16")
    scope = {"connection": "local", **THAT_DAY}
    asked = {"query": '{job="shop"}', **scope}
    async with product.serve() as client:
        assert "local" in await call_text(client, "listConnections")
        names = await call_text(client, "discoverLogs", label="filename", **scope)
        assert "app.log" in names
        assert "secret.log" not in names
        assert "total: 3 lines" in await call_text(client, "countLogs", **asked)
        assert "payment failed" in await call_text(client, "summarizeLogs", **asked)
        metric = 'sum(count_over_time({job="shop"}[1d]))'
        assert "max=3" in await call_text(client, "queryMetrics", query=metric, **scope)
        around = {
            "connection": "local",
            "selector": '{job="shop"}',
            "time": "2020-03-01T10:00:01.2Z",
        }
        assert "recovered" in await call_text(client, "getLogContext", **around)
        assert "3 lines" in await call_text(client, "exportLogs", **asked)

        first = await call_text(client, "queryLogs", limit=2, order="oldest", **asked)
        write(path, APP_LOG + "2020-03-01 10:00:03,400 INFO appended\n")
        cursor = re.search(r'cursor="(.+)"', first)[1]
        rest = await call_text(client, "queryLogs", cursor=cursor, **asked)
        words = re.findall("started|payment|recovered|appended", first + rest)
        assert words == ["started", "payment", "recovered", "appended"]

        for name in ["secret.log", str(product.data_dir / "secret.log"), "../*.log"]:
            refusal = await call_error(client, "queryLogs", connection=name, query=EVERY_FILE)
            assert re.search("(UNKNOWN|INVALID)_CONNECTION", refusal)


def test_a_crash_below_an_ordinary_line_leads_the_summary(product, tmp_path):
    crash = "2020-03-01 10:00:03 INFO serving\nTypeError: no\n    at f (/app/m.js:1:1)\n"
    path = write(tmp_path / "app.log", "2020-03-01 10:00:00 INFO tick\n" * 9 + crash)
    reply = product.run("summarize", path, EVERY_FILE).stdout
    assert reply.index("root cause: TypeError: no") < reply.index("e.g. tick")
