"""`logsluice gauge` from the shell: output, JUnit files and exit codes."""

import json
from xml.etree import ElementTree

import pytest

from tests.gauge.driving import as_line, store_trace
from tests.gauge.servers import listing, unruly


def junit(path):
    """The names of the failed and of the skipped cases."""
    suite = ElementTree.parse(path).find("testsuite")
    failed, skipped = (
        [case.get("name") for case in suite if case.find(tag) is not None]
        for tag in ("failure", "skipped")
    )
    counts = [int(suite.get(name)) for name in ("tests", "failures", "skipped")]
    assert counts == [len(suite), len(failed), len(skipped)]
    return failed, skipped


def test_lint_fails_at_the_chosen_severity(product, tmp_path):
    vague = {
        "name": "a",
        "description": "Returns cats, dogs, etc.",
        "inputSchema": {"type": "object"},
    }
    server = listing(tmp_path, [vague])
    lenient = product.run("gauge", "lint", "--json", "--", *server)
    assert (lenient.returncode, json.loads(lenient.stdout)["total_issues"]) == (0, 2)

    report = tmp_path / "reports/lint.xml"
    flags = ["--fail-on", "info", "--ignore", "missing-annotations", "--junit", report]
    strict = product.run("gauge", "lint", *flags, "--", *server)
    assert strict.returncode == 1
    assert strict.stdout.startswith("a: warning ambiguous-description (description): ")
    assert junit(report) == (["ambiguous-description"], [])


def test_a_server_cannot_steer_the_terminal_or_break_the_xml(product, tmp_path):
    server = listing(tmp_path, [{"name": "a\x1b[2J\n]]><b"}])
    done = product.run("gauge", "lint", "--junit", tmp_path / "lint.xml", "--", *server)
    assert done.returncode == 1
    assert done.stdout.startswith("a\\x1b[2J\\n]]><b: error")
    assert "illegal-name" in junit(tmp_path / "lint.xml")[0]


@pytest.mark.parametrize(
    ("arguments", "exit_code", "said"),
    [
        (["lint"], 2, "-- COMMAND"),
        (["lint", "--ignore", "typo", "--", "x"], 2, "Unknown rule 'typo'"),
        (["lint", "--", *unruly("--fault", "dies-at-start")], 1, "cannot read config.toml"),
        (["show", "latest"], 1, "trace_not_found"),
        (["report", "latest", "--criteria", '{"max_step": 1}'], 2, "did you mean max_steps"),
        (["replay", "absent.json", "--", "x"], 2, "absent.json cannot be read"),
    ],
)
def test_errors(product, arguments, exit_code, said):
    done = product.run("gauge", *arguments)
    assert (done.returncode, done.stdout) == (exit_code, "")
    assert said in done.stderr


def test_list_show_and_report(product, store, tmp_path):
    good, bad = store_trace(store, "A B"), store_trace(store, "A B! B", text="注文")
    rows = [line.split() for line in product.run("gauge", "list").stdout.splitlines()[1:]]
    assert [(row[0], *row[2:5]) for row in rows] == [
        (bad, "completed", "3", "1"),
        (good, "completed", "2", "0"),
    ]
    shown = product.run("gauge", "show", "latest").stdout
    assert '2. B {"n":""} (error, 1.0 ms)\n      注文\n' in shown

    plain = product.run("gauge", "report", good, bad, "--json")
    assert (plain.returncode, json.loads(plain.stdout)["aggregated_calls"]) == (0, 2.5)
    flags = ["--criteria", '{"max_steps": 2}', "--baseline", good, "--junit", tmp_path / "r.xml"]
    judged = product.run("gauge", "report", good, bad, *flags)
    assert judged.returncode == 1
    assert "max_steps: FAILED (limit 2, actual 3)" in judged.stdout
    assert junit(tmp_path / "r.xml") == ([f"{bad} max_steps", f"{bad} baseline"], [])


def test_record_export_and_replay(product, tmp_path):
    calls = [as_line(id=n, method="tools/call", params={"name": n}) for n in ("greet", "write")]
    product.run("gauge", "proxy", "--", *unruly(), input=b"".join(calls).decode())
    trace, report = tmp_path / "trace.json", tmp_path / "replay.xml"
    trace.write_text(product.run("gauge", "show", "latest", "--json").stdout, encoding="utf-8")

    def replay(*arguments):
        done = product.run("gauge", "replay", "--junit", report, *arguments)
        failed, skipped = ([name.split()[-1] for name in names] for names in junit(report))
        return done.returncode, failed, skipped

    assert replay("latest") == (3, [], ["write"])
    assert replay(trace, "--allow-tool", "write", "--", *unruly()) == (0, [], [])
    budget = ["--criteria", '{"max_response_tokens": 1}']
    changed = replay(trace, *budget, "--", *unruly("--greeting", "howdy"))
    assert changed == (1, ["greet", "max_response_tokens"], ["write"])

    unnamed = product.run("gauge", "replay", trace)
    assert unnamed.returncode == 2, "the command in a file is never run"
    assert "does not choose the server" in unnamed.stderr
