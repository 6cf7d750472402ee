"""Stack traces of five runtimes, however they arrive."""

import pytest

from tests.view.pages import entry, page, rows


def frames(shape, count):
    return [shape.format(n=n) for n in range(count)]


JAVA = [
    "org.example.PayException: order 7",
    *frames("\tat org.springframework.F{n}.run(F{n}.java:1)", 30),
    "\tat com.shop.Till.pay(Till.java:9)",
    *frames("\tat org.apache.G{n}.run(G{n}.java:1)", 24),
    "Caused by: java.net.ConnectException: refused",
    *frames("\tat java.base/sun.nio.N{n}.connect(N.java:2)", 3),
    "\t... 31 more",
]
PYTHON = [
    "Traceback (most recent call last):",
    *"\n".join(frames('  File "/app/m{n}.py", line 1, in f\n    g()\n    ^^^', 20)).split("\n"),
    "ConnectionRefusedError: refused",
    "",
    "The above exception was the direct cause of the following exception:",
    "",
    "Traceback (most recent call last):",
    '  File "/app/main.py", line 3, in <module>',
    "    run()",
    "shop.PayError: order 7",
]
GO = [
    "goroutine 1 [running]:",
    *"\n".join(frames("main.f{n}(0x1)\n\t/app/m.go:{n} +0x1d", 20)).split("\n"),
]
NODE = [
    "Error: order 7",
    *frames("    at f{n} (/app/m.js:{n}:1)", 20),
    "  [cause]: Error: connect ECONNREFUSED",
    "      at TCPConnectWrap.afterConnect (node:net:1:1)",
]
DOTNET = [
    "System.InvalidOperationException: order 7",
    " ---> System.Net.Sockets.SocketException (111): refused",
    *frames("   at Shop.C{n}.Run() in /app/C.cs:line {n}", 20),
    "   --- End of inner exception stack trace ---",
    "   at Shop.Program.Main()",
]
TRACES = {
    "Java": (JAVA, "Caused by: java.net.ConnectException: refused", "at com.shop.Till.pay"),
    "Python": (PYTHON, "ConnectionRefusedError: refused", '"/app/m19.py", line 1, in f  g()'),
    "Go": (GO, "goroutine 1 [running]:", "main.f0(0x1)  /app/m.go:0"),
    "Node": (NODE, "[cause]: Error: connect ECONNREFUSED", "at f0 (/app/m.js:0:1)"),
    "dotnet": (DOTNET, "---> System.Net.Sockets.SocketException (111): refused", "Shop.C0.Run()"),
}
HEAD = "2026-12-01 10:00:00.000 ERROR Failed"
ARRIVALS = {
    "one entry": lambda lines: ["\n".join([HEAD, *lines])],
    "one entry with CRLF": lambda lines: ["\r\n".join([HEAD, *lines])],
    "many entries": lambda lines: [HEAD, *lines],
    "many in Docker's wrapper": lambda lines: [
        {"log": f"{line}\n", "stream": "stderr", "time": "t"} for line in [HEAD, *lines]
    ],
    "a JSON field": lambda lines: [
        {"level": "error", "msg": "Failed", "stack_trace": "\n".join(lines)}
    ],
    "an unknown JSON field": lambda lines: [
        {"level": "error", "msg": "Failed", "why": "\n".join(lines)}
    ],
    "a JSON message": lambda lines: [{"level": "error", "msg": "\n".join(["Failed", *lines])}],
    "metadata": lambda lines: [entry(HEAD, metadata={"exception_stacktrace": "\n".join(lines)})],
}


@pytest.mark.parametrize("arrival", ARRIVALS.values(), ids=ARRIVALS)
@pytest.mark.parametrize(("lines", "cause", "frame"), TRACES.values(), ids=TRACES)
def test_a_trace_folds_alike_however_it_arrives(lines, cause, frame, arrival):
    row, *stack = rows(arrival(lines))
    assert row.startswith("10:00:00.000 ERROR shop  Failed")
    assert stack == rows(ARRIVALS["one entry"](lines))[1:]
    assert len(stack) <= 12
    assert f"    {cause}" in stack
    assert any(frame in line for line in stack)
    assert any(line.startswith("    … ") for line in stack)


def test_five_frames_then_one_for_a_cause_and_the_applications_own():
    assert rows([HEAD, *JAVA]) == [
        "10:00:00.000 ERROR shop  Failed [+61 lines]",
        "    org.example.PayException: order 7",
        *frames("    at org.springframework.F{n}.run(F{n}.java:1)", 5),
        "    … 25 frames",
        "    at com.shop.Till.pay(Till.java:9)",
        "    … 24 frames",
        "    Caused by: java.net.ConnectException: refused",
        "    at java.base/sun.nio.N0.connect(N.java:2)",
        "    … 2 frames",
    ]


def test_a_go_panic_leads_its_own_row():
    shown = rows(["INFO up", "panic: nil map", "", *GO, "exit status 2", "INFO up again"])
    assert shown[1] == "10:00:00.001 FATAL shop  panic: nil map [+43 lines]"
    assert shown[-1].endswith("up again")


def test_traces_of_two_streams_do_not_mix():
    pairs = zip([HEAD, *NODE], [HEAD, *DOTNET], strict=False)
    mixed = [
        entry(line, ms, app=app)
        for ms, pair in enumerate(pairs)
        for app, line in zip("ab", pair, strict=True)
    ]
    first, second = "\n".join(rows(mixed)).split("10:00:00.000 ERROR b")
    assert "m.js" in first and "C.cs" not in first
    assert "C.cs" in second and "m.js" not in second


def test_a_repeated_trace_is_shown_once():
    trace = "\n".join([HEAD, *JAVA])
    other = trace.replace("order 7", "order 8")
    shown = rows([trace, "between", trace, other, "between", other])
    assert shown[0].endswith("Failed [stack 1]")
    assert shown[13:] == [
        "10:00:00.001 -     shop  between",
        "10:00:00.002 ERROR shop  Failed [same as stack 1]",
        "10:00:00.003 ERROR shop  Failed [stack 2] [frames as in stack 1]",
        "    org.example.PayException: order 8",
        "    Caused by: java.net.ConnectException: refused",
        "10:00:00.004 -     shop  between",
        "10:00:00.005 ERROR shop  Failed [same as stack 2]",
    ]


def test_a_trace_that_differs_in_a_hidden_frame_is_not_called_the_same():
    trace = "\n".join([HEAD, *JAVA])
    assert "stack 1" not in page([trace, trace.replace("G20", "H20")]).text


def test_the_root_cause_outlasts_many_causes_and_a_small_budget():
    causes = "\n".join(frames("Caused by: a.E{n}: x\n\tat a.B.c(B.java:{n})", 500))
    trace = f"{HEAD}\na.Outer: x\n\tat a.B.c(B.java:1)\n{causes}"
    assert len(rows([trace])) < 30
    for budget in (65_000, 300):
        assert "Caused by: a.E499: x" in page([trace], budget=budget).text


def test_the_root_cause_at_the_end_of_a_long_dotnet_heading_is_kept():
    heading = f"System.Exception: {'x' * 500} ---> System.IO.IOException: disk full"
    for lines in ([heading], [HEAD, heading]):
        text = page(["\n".join([*lines, "   at Shop.Program.Main()"])]).text
        assert "chars] ---> System.IO.IOException: disk full" in text


def test_the_marked_line_of_a_trace_gets_a_row():
    shown = rows([HEAD, *JAVA], mark=20)
    assert shown[-1] == ">>> 10:00:00.020 -     shop  at org.springframework.F18.run(F18.java:1)"


def test_a_later_indented_line_is_not_taken_for_a_frame():
    assert rows([HEAD, *NODE, entry("  unrelated", ms=5000)])[-1].endswith("shop  unrelated")


def test_a_cause_without_frames_outlasts_a_long_message():
    assert rows([f"{HEAD} {'x' * 500}\nCaused by: disk full"])[1] == "    Caused by: disk full"
