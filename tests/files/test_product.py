"""Local files through the command line and through MCP."""

import gzip
import json
import lzma
import re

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


@pytest.mark.parametrize("name", ["copy.jsonl", "copy.jsonl.gz", "copy.jsonl.zst"])
def test_an_export_reads_back_as_what_was_exported(product, run, name):
    query, output = '{namespace=~".+"}', product.home / "exports" / name
    run("export", DATA / "corpus.jsonl.gz", query, "--format", "jsonl", "--output", output)
    copy = Logs(output.parent / "*")
    assert copy.entries(query) == Logs(DATA / "corpus.jsonl.gz").entries(query)
    assert (copy.count(query), copy.notes) == (len(corpus()), [])


def test_an_export_names_the_files_that_it_could_not_read(product, run):
    write(product.home / "app.log.1.xz", lzma.compress(APP_LOG.encode()))
    done = product.run("export", "app.log*", EVERY_FILE, "--output", "all.jsonl")
    assert re.search(r"not read .*app\.log\.1\.xz", done.stderr)
    assert (done.returncode, "Incomplete" in done.stderr) == (3, True)


def test_a_parquet_export_is_passed_over_and_explained(product, run):
    run("export", "app.log", EVERY_FILE, "--format", "parquet", "--output", "out/columns")
    run("export", "app.log", EVERY_FILE, "--output", "out/rows.jsonl")
    counted = product.run("count", "out/**", EVERY_FILE)
    assert (counted.returncode, "total: 3 lines" in counted.stdout) == (3, True)
    assert "Parquet is not read" in product.run("count", "out/columns", EVERY_FILE).stderr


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
