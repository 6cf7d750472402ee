"""What was not read decides the verdict and the exit code, whatever else there is to say."""

import json
import os
from datetime import UTC

import pytest

from logsluice._logs.caveats import Caveat, Kind, folded, is_verified, lacks_lines, mismatch
from logsluice._logs.replies.caveats import caveats_json, sentences
from logsluice._logs.time import Window
from tests.files.reading import EVERY_FILE, write
from tests.stand import Response
from tests.support.records import MINUTE, record, steady, window

LINES = "2020-03-01 10:00:00,100 INFO started\n2020-03-01 10:00:01,200 ERROR failed\n"


def export(product, path):
    return product.run("export", path, EVERY_FILE, "--output", "out/all.jsonl")


def test_an_export_is_complete_only_with_the_lines_above_the_first_time(product):
    write(product.home / "app.log", f"Starting the shop\nwith profile test\n{LINES}")
    done = export(product, "app.log")
    is_kept = "with profile test" in (product.home / "out/all.jsonl").read_text()
    assert ("Complete and verified" in done.stderr) == is_kept
    assert done.returncode == (0 if is_kept else 3)


@pytest.mark.parametrize(
    ("name", "make"),
    [("b.log.parquet", lambda path: write(path, "PAR1\x15")), ("b.log", os.mkfifo)],
)
def test_an_export_that_skipped_a_file_is_incomplete(product, name, make):
    write(product.home / "a.log", LINES)
    make(product.home / name)
    done = export(product, "*.log*")
    assert (done.returncode, "Incomplete" in done.stderr, name in done.stderr) == (3, True, True)
    again = product.run("export", "*.log*", EVERY_FILE, "--output", "out/all.jsonl", "--resume")
    assert (again.returncode, name in again.stderr) == (3, True)


@pytest.mark.parametrize(
    "command",
    [
        ["query", EVERY_FILE],
        ["count", EVERY_FILE],
        ["summarize", EVERY_FILE],
        ["discover"],
        ["discover", "--fields", "--match", EVERY_FILE],
        ["metrics", f"sum(count_over_time({EVERY_FILE}[1s]))"],
        ["context", EVERY_FILE, "--time", "2020-03-01T10:00:01.200Z"],
    ],
    ids=lambda words: words[0],
)
def test_every_command_tells_of_a_loss_and_exits_with_3(product, command):
    write(product.home / "a.log", LINES)
    os.mkfifo(product.home / "b.log")
    done = product.run(command[0], "*.log", *command[1:])
    assert (done.returncode, "b.log" in done.stdout) == (3, True), done.stderr
    assert ", complete" not in done.stdout
    assert "all read" not in done.stdout


def test_a_page_that_lacks_lines_is_not_called_complete(newest_loki):
    newest_loki.push([*steady(30, span=25 * MINUTE), record(30 * MINUTE, "on the hour", pod="p0")])
    reply = newest_loki.call("queryLogs", **window())
    assert "# 30 lines, but lines may be missing" in reply
    assert "1 missing" in reply
    assert "complete" not in reply


def test_many_warnings_do_not_crowd_out_a_loss(newest_loki):
    newest_loki.use("small")
    newest_loki.push(steady(3))

    def no_lines(request):
        warnings = [f"{request.params.get('start')} {n} {'w' * 200}" for n in range(20)]
        empty = {"resultType": "streams", "result": []}
        reply = Response.json({"status": "success", "data": empty, "warnings": warnings})
        return reply if "limit" in request.params else None

    newest_loki.stand.hook = no_lines
    assert "3 counted, 0 read, 3 missing" in newest_loki.call("queryLogs", **window())


@pytest.mark.parametrize("kind", Kind)
def test_every_kind_has_words_and_a_json_form(kind):
    caveat = Caveat(kind, Window(0, 10**9), "a.log", 2, {"detail": "why"})
    (told,) = json.loads(json.dumps(caveats_json([caveat], UTC)))
    assert sentences([caveat], UTC) == [told["message"]] != [""]
    assert (told["kind"], told["loss"], told["end"]) == (
        kind,
        caveat.is_loss,
        "1970-01-01T00:00:01Z",
    )


def test_folding_keeps_every_missing_line_and_its_window():
    many = [mismatch(Window(n, n + 1), 5, 3, "merged") for n in range(500)]
    kept = folded([Caveat(Kind.NO_YEAR, file="a"), *many], 10)
    missing = [each for each in kept if each.is_loss]
    assert len(missing) == 10
    assert sum(each.lines for each in missing) == 1000
    assert (missing[-1].window, missing[-1].counted) == (Window(9, 500), 491 * 5)


def test_a_doubt_is_no_loss_but_is_not_verified():
    assumed, doubt = Caveat(Kind.NO_YEAR), mismatch(Window(0, 1), 3, 5)
    assert (lacks_lines([assumed]), is_verified([assumed])) == (False, True)
    assert (lacks_lines([assumed, doubt]), is_verified([assumed, doubt])) == (False, False)
