"""`logsluice tail`, as a process."""

import gzip
import json
import os
import pty
import signal
import subprocess
from functools import partial

from logsluice._config.formats import load_formats
from logsluice._core import Batch, EngineCall, Feed, end_of_open_trace
from tests.live.following import Tail, append, record, stamped
from tests.sources.programs import assert_all_ended, configure, eventually, runs
from tests.stand import Response, Stand

FRAMES = ["java.io.IOException: no disk", "\tat a.B.c(B.java:1)", "\tat a.B.d(B.java:2)"]
FORMATS = load_formats(None, ["app"])


def test_it_opens_with_the_last_lines_and_finds_new_files_and_half_lines(product):
    append(product.home / "a.log", "".join(stamped(f"old {n}") for n in range(5)))
    with Tail(product, "*.log", '!= "noise"', "-n", 2) as tail:
        tail.see("old 4")
        append(product.home / "a.log", stamped("noise") + stamped("whole")[:-3])
        append(product.home / "b.log", stamped("password=hunter2hunter2", "ERROR"))
        tail.see("ERROR b")
        append(product.home / "a.log", "le\n")
        tail.see("whole")
    assert tail.lines[0].startswith("--- ")
    assert [line.split(None, 3)[3] for line in tail.lines[1:]] == [
        "old 3\n",
        "old 4\n",
        "password=[masked]\n",
        "whole\n",
    ]
    assert tail.notes == []


def test_truncation_is_survived_and_told(product):
    path = product.home / "a.log"
    append(path, stamped("first"))
    with Tail(product, path, "--json") as tail:
        tail.see("first")
        path.write_text(stamped("rewritten, and longer than before"))
        tail.see("rewritten, and")
        tail.see("lost_track")
    assert len(tail.entries) == 2
    assert [json.loads(note)["caveat"]["loss"] for note in tail.notes] == [True]


def test_a_trace_in_pieces_stays_one_entry():
    feed, call = Feed({"filename": "a"}, "UTC", None, '{} |= "B.java:2"', FORMATS), EngineCall()
    for piece in [stamped("failed", "ERROR"), *(f"{frame}\n" for frame in FRAMES)]:
        feed.push(piece.encode())
        assert not feed.take(call, 0, 0, False)
    assert feed.held == "trace"
    feed.push(stamped("next").encode())
    [(_, _, line, _)] = feed.take(call, 0, 0, False).entries()
    assert line.split("\n")[1:] == FRAMES


def test_a_trace_with_an_entry_for_each_line_is_open_until_its_own_stream_goes_on():
    trace = [(1, {"app": "a"}, frame, {}) for frame in FRAMES]
    other, own = (2, {"app": "b"}, "INFO b", {}), (3, {"app": "a"}, "INFO a", {})
    assert end_of_open_trace(Batch([*trace, other]), FORMATS) == 3
    assert end_of_open_trace(Batch([*trace, other, own]), FORMATS) == 0


def test_a_pipe_is_shown_as_it_comes_and_its_end_ends_the_command(product):
    with Tail(product, "-", "--json", stdin=subprocess.PIPE) as tail:
        print(stamped("one"), end="", file=tail.process.stdin, flush=True)
        tail.see("one")
        print(stamped("two", "ERROR") + "\n".join(FRAMES), end="", file=tail.process.stdin)
        tail.process.stdin.close()
        assert tail.end() == 0
    assert [each["line"].count("\n") for each in tail.entries] == [0, 3]


def test_packed_input_is_refused_and_not_shown_as_text(product):
    done = product.run("tail", "-", input=gzip.compress(stamped("a").encode()), encoding=None)
    assert (done.returncode, done.stdout, b"Unpack it first" in done.stderr) == (1, b"", True)


def test_utf16_is_read_from_a_pipe_as_from_a_file(product):
    text = stamped("café").replace("\n", "\r\n").encode("utf-16")
    done = product.run("tail", "-", "--json", input=text, encoding=None)
    assert json.loads(done.stdout)["message"] == "café"


def test_a_command_that_follows_is_started_again_and_ended_by_ctrl_c(product):
    body = """
print("2020-01-01T00:00:00Z INFO history", flush=True)
run = len(open("runs.jsonl").readlines())
if run == 2:
    sys.exit("the pod is gone: password=hunter2hunter2")
log(f"INFO run {run}")
if run == 3:
    leave_a_child(); time.sleep(600)
"""
    configure(product, body)
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with Tail(product, "app", "--json", preexec_fn=heed) as tail:
        tail.see("run 3")
        eventually((product.data_dir / "pids").exists)
        tail.process.send_signal(signal.SIGINT)
        assert tail.end() == 130
    assert [each["message"] for each in tail.entries] == ["history", "run 1", "run 3"]
    assert "the pod is gone: password=[masked]" in tail.notes[0]
    assert all(note.startswith('{"caveat"') for note in tail.notes)
    assert len(runs(product)) == 3
    assert_all_ended(product)


def test_loki_is_followed_through_a_restart(product):
    with Stand([record("earlier", ago=100, app="a")]) as stand:
        product.configure({"connections": {"loki": {"url": stand.url}}})
        with Tail(product, "loki", '{app="a"}', "--json") as tail:
            tail.see("earlier")
            stand.hook = lambda _: Response(503, "starting\n")
            stand.add([record("meanwhile", app="a")])
            tail.see("not_answering")
            stand.hook = None
            tail.see("answering_again")
            stand.add([record("after", app="a")])
            tail.see("after")
    assert [each["line"] for each in tail.entries] == ["earlier", "meanwhile", "after"]


def test_a_closed_pipe_ends_it_quietly_though_nothing_more_comes(product):
    append(product.home / "a.log", stamped("only"))
    with product.start("tail", "a.log", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_a_terminal_gets_colours_and_no_escape_from_the_log(product):
    product.env |= {"TERM": "xterm", "NO_COLOR": ""}
    ours, its = pty.openpty()
    line = stamped("title \x1b]0;owned\x07", "ERROR")
    product.run("tail", "-", input=line, capture_output=False, stdout=its)
    shown = os.read(ours, 4096).decode()
    os.close(ours), os.close(its)
    assert "\x1b[31mERROR\x1b[0m" in shown
    assert "\x1b]" not in shown


def test_a_wrong_query_fails_at_once_and_a_missing_file_is_waited_for(product):
    assert product.run("tail", "a.log", '|~ "("').returncode == 2
    with Tail(product, "a.log") as tail:
        tail.see("No log file matches")
        append(product.home / "a.log", "no time here\n")
        tail.see("no time here")
        tail.see("the time at which it was read")
