"""The gate passes a correct server, and fails each broken build of it for the right reason."""

import json

import pytest

from tests.gauge.broken_builds import FOUND_BY_CHECK, FOUND_BY_REPLAY
from tests.gauge.driving import Commands, Wire, through_proxy
from tests.gauge.servers import over_http, shop
from tests.support.process import Product

VARYING = ("--ignore-field", "served.at")


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """A trace file of the correct build."""
    product = Product(tmp_path_factory.mktemp("recording"))
    with through_proxy(product, shop()) as process:
        wire = Wire(process)
        wire.request("tools/list")
        wire.request("tools/list", cursor="more")
        wire.request("prompts/list")
        wire.call("get_order", id=7)
        wire.request("tools/call", name="list_orders")
        wire.request("prompts/get", name="apology", arguments={"order": "7"})
        wire.request("resources/read", uri="shop://terms")
    return Commands(product).trace_file()


def test_the_correct_build_passes_and_no_tool_that_writes_is_called(product, commands, tmp_path):
    product.env["SHOP_WRITES"] = str(tmp_path / "written")
    done = commands.judge("check", "--fail-on", "warning", "--", *shop())
    assert (done.exit_code, done.failures) == (0, {})
    assert [*done.skips] == ["tool open_cart", "tool show_cart", "tool sign_in", "origin"]

    asked = commands.judge("check", "--arguments", "open_cart={}", "--", *shop())
    assert asked.failures == {
        "tool open_cart": "error: It is not marked read-only, so it was not called."
    }
    assert not (tmp_path / "written").exists()

    with through_proxy(product, shop()) as process:
        Wire(process).call("open_cart")
    assert (tmp_path / "written").exists(), "a call does leave this mark"


@pytest.mark.parametrize(("fault", "check", "said"), FOUND_BY_CHECK, ids=lambda each: each[:24])
def test_check_finds(commands, fault, check, said):
    done = commands.judge("check", "--", *shop(fault))
    assert done.exit_code == 1
    assert said in done.failures.pop(check)
    assert done.failures == {}


def test_check_warns_of_a_server_that_outstays_its_input(commands, monkeypatch):
    for limit in ("check.basics._EXIT_SECONDS", "client.transport.Transport.exit_seconds"):
        monkeypatch.setattr(f"logsluice._gauge.{limit}", 0.1)
    done = commands.judge("check", "--fail-on", "warning", "--", *shop("lingers"))
    assert [*done.failures] == ["shutdown"]


def test_check_over_http(commands):
    with over_http(shop("--http", "any-origin")) as origin:
        assert commands.judge("check", "--url", origin).exit_code == 0
        strict = commands.judge("check", "--url", origin, "--fail-on", "warning")
    assert [*strict.failures] == ["origin"]
    with over_http(shop("--http", "invalid-block")) as origin:
        done = commands.judge("check", "--url", origin, "--fail-on", "warning")
    assert (done.exit_code, [*done.failures]) == (1, ["tool list_orders"])


def test_the_options_of_check(commands):
    flags = ["--ignore", "ping", "--skip-tool", "*", "--arguments", 'get_order={"id": 2}', "--json"]
    done = commands.judge(
        "check", *flags, "--protocol-version", "2025-06-18", "--", *shop("no-ping")
    )
    found = json.loads(done.stdout)
    statuses = {check["name"]: check["status"] for check in found["checks"]}
    assert (done.exit_code, found["passed"], found["protocol_version"]) == (0, True, "2025-06-18")
    assert [statuses[name] for name in ("ping", "tool get_order", "tool get_logo")] == [
        "ignored",
        "passed",
        "untested",
    ]
    flags = ["--protocol-version", "2026-07-28", "--arguments", "get_order={}"]
    failures = commands.judge("check", *flags, "--", *shop()).failures
    assert "does not speak 2026-07-28" in failures["handshake"]
    assert "Wrong arguments." in failures["tool get_order"]


def test_a_misspelt_tool_to_skip_fails_and_spares_them_all(commands):
    done = commands.judge("check", "--skip-tool", "list_order", "--", *shop("crashing-tool"))
    assert [*done.failures] == ["tool list_order"]
    assert "--skip-tool" in done.skips["tool list_orders"]


def test_a_replay_of_the_correct_build_names_the_flag_that_makes_it_pass(commands, trace):
    strict = commands.judge("replay", trace, "--", *shop())
    assert (strict.exit_code, [*strict.failures]) == (1, ["call 1: get_order"])
    assert strict.stdout.endswith("add: --ignore-field served.at\n")
    done = commands.judge("replay", trace, *VARYING, "--", *shop())
    assert (done.exit_code, done.failures, done.skips) == (0, {}, {})
    assert "note:" not in done.stdout


@pytest.mark.parametrize(("fault", "case", "said"), FOUND_BY_REPLAY, ids=lambda each: each[:24])
def test_replay_finds(commands, trace, fault, case, said):
    done = commands.judge("replay", trace, *VARYING, "--", *shop(fault))
    assert (done.exit_code, next(iter(done.failures))) == (1, case)
    assert said in done.failures[case]


def test_ignoring_results_hides_no_malformed_one_even_if_it_was_recorded(commands, trace):
    for baseline in (trace, "latest"):
        done = commands.judge("replay", baseline, "--ignore-results", "--", *shop("invalid-block"))
        assert done.exit_code == 1
        assert "content[0].text: Field required" in done.failures["call 2: list_orders"]


def test_a_tool_that_writes_is_left_to_a_replay_that_allows_it(product, commands):
    with through_proxy(product, shop()) as process:
        Wire(process).call("open_cart")
    flags = ["--allow-tool", "open_cart", "--ignore-results"]
    done = commands.judge("replay", "latest", *flags, "--", *shop("broken-writer"))
    assert "content[0]: Input should be an object" in done.failures["call 1: open_cart"]


def test_a_second_replay_of_latest_says_that_its_baseline_moved(commands, trace):
    first, second = (
        commands.run("replay", baseline, *VARYING, "--", *shop("wrong-total"))
        for baseline in (trace, "latest")
    )
    recorded = json.loads(trace.read_bytes())["trace"]["trace_id"]
    assert "itself a replay" not in first.stdout
    assert second.stdout.endswith(f"replay {recorded}.\n")


def test_a_changed_default_is_reported_and_passes(commands, trace):
    done = commands.judge("replay", trace, *VARYING, "--", *shop("new-default"))
    assert done.exit_code == 0
    assert "list_orders (parameters.limit): Its default changed from 9 to 5." in done.stdout


def test_lint_fails_a_server_without_tools(commands):
    done = commands.judge("lint", "--", *shop("no-tools"))
    assert (done.exit_code, [*done.failures]) == (1, ["no-tools"])


def test_a_replay_of_no_calls_fails(commands, trace, tmp_path):
    empty = tmp_path / "empty.json"
    empty.write_text(json.dumps(json.loads(trace.read_bytes()) | {"calls": []}))
    done = commands.judge("replay", empty, "--", *shop())
    assert (done.exit_code, [*done.failures]) == (1, ["calls"])


def test_a_server_that_does_not_start_leaves_a_failed_junit_file(commands, trace):
    done = commands.judge("replay", trace, "--", *shop("dies-at-start"))
    assert done.exit_code == 1
    assert "cannot read shop.toml" in done.failures["connection_failed"]
