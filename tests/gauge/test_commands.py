"""`logsluice gauge` from the shell: output, JUnit files and exit codes."""

import json

import pytest

from tests.gauge.driving import as_line, store_trace
from tests.gauge.servers import listing, unruly


def test_lint_fails_at_the_chosen_severity(commands, tmp_path):
    vague = {
        "name": "a",
        "description": "Returns cats, dogs, etc.",
        "inputSchema": {"type": "object"},
    }
    server = listing(tmp_path, [vague])
    lenient = commands.run("lint", "--json", "--", *server)
    assert (lenient.exit_code, json.loads(lenient.stdout)["total_issues"]) == (0, 2)

    flags = ["--fail-on", "info", "--ignore", "missing-annotations:a"]
    strict = commands.judge("lint", *flags, "--", *server)
    assert strict.stdout.startswith("a: warning ambiguous-description (description): ")
    assert (strict.exit_code, [*strict.failures], strict.skips) == (
        1,
        ["ambiguous-description"],
        {},
    )


@pytest.mark.parametrize(("command", "case"), [("lint", "illegal-name"), ("check", "listings")])
def test_a_server_cannot_steer_the_terminal_or_break_the_xml(commands, tmp_path, command, case):
    done = commands.judge(command, "--", *listing(tmp_path, [{"name": "a\x1b[2J\n]]><b"}]))
    assert done.exit_code == 1
    assert "a\\x1b[2J\\n]]><b: " in done.stdout
    assert case in done.failures


def test_an_error_is_printed_with_its_exit_code(product):
    done = product.run("gauge", "check", "--arguments", "greet=1", "--", "x")
    assert (done.returncode, done.stdout) == (2, "")
    assert "a tool's name and a JSON object" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "exit_code", "said"),
    [
        (["lint"], 2, "-- COMMAND"),
        (["lint", "--ignore", "typo", "--", "x"], 2, "Unknown rule 'typo'"),
        (["lint", "--", *unruly("--fault", "dies-at-start")], 1, "cannot read config.toml"),
        (["check", "--protocol-version", "2025", "--", "x"], 2, "give one of 2024-11-05"),
        (["show", "latest"], 1, "trace_not_found"),
        (["report", "latest", "--criteria", '{"max_step": 1}'], 2, "did you mean max_steps"),
        (["replay", "absent.json", "--", "x"], 2, "absent.json cannot be read"),
    ],
)
def test_errors(commands, arguments, exit_code, said):
    done = commands.run(*arguments)
    assert (done.exit_code, done.stdout) == (exit_code, "")
    assert said in done.stderr


def test_list_show_and_report(commands, store):
    good, bad = store_trace(store, "A B"), store_trace(store, "A B! B", text="注文")
    rows = [line.split() for line in commands.run("list").stdout.splitlines()[1:]]
    assert [(row[0], *row[2:5]) for row in rows] == [
        (bad, "completed", "3", "1"),
        (good, "completed", "2", "0"),
    ]
    shown = commands.run("show", "latest").stdout
    assert '2. B {"n":""} (error, 1.0 ms)\n      注文\n' in shown

    plain = commands.run("report", good, bad, "--json")
    assert (plain.exit_code, json.loads(plain.stdout)["aggregated_calls"]) == (0, 2.5)
    judged = commands.judge(
        "report", good, bad, "--criteria", '{"max_steps": 2}', "--baseline", good
    )
    assert judged.exit_code == 1
    assert "max_steps: FAILED (limit 2, actual 3)" in judged.stdout
    assert ([*judged.failures], judged.skips) == ([f"{bad} max_steps", f"{bad} baseline"], {})


def test_record_export_and_replay(product, commands):
    calls = [as_line(id=n, method="tools/call", params={"name": n}) for n in ("greet", "write")]
    product.run("gauge", "proxy", "--", *unruly(), input=b"".join(calls).decode())
    trace = commands.trace_file()

    def replay(*arguments):
        done = commands.judge("replay", *arguments)
        failed, skipped = ([n.split()[-1] for n in names] for names in (done.failures, done.skips))
        return done.exit_code, failed, skipped

    assert replay("latest") == (3, [], ["write"])
    assert replay(trace, "--allow-tool", "write", "--", *unruly()) == (0, [], [])
    budget = ["--criteria", '{"max_response_tokens": 1}']
    changed = replay(trace, *budget, "--", *unruly("--greeting", "howdy"))
    assert changed == (1, ["greet", "max_response_tokens"], ["write"])

    assert "--allow-tool write sends it" in commands.run("replay", trace, "--", *unruly()).stdout

    unnamed = commands.run("replay", trace)
    assert unnamed.exit_code == 2, "the command in a file is never run"
    assert "does not choose the server" in unnamed.stderr
