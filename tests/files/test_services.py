"""The service that a prefix names is a stream label."""

import pytest

from tests.files.reading import ALL_TIME, Logs, write

TIME = "2026-12-01T10:00:00.000000+00:00"
RECORD = f'{{"time":"{TIME}","level":"info","msg":"up"}}'
PREFIXES = {
    "kubectl": "[pod/{}-6d5f8c7b9-x2kq4/app] ",
    "compose": "{}-1  | ",
    "compose in colour": "\x1b[36m{}-1  | \x1b[0m",
    "stern": "{}-7c9d6b5f4-m2xkp app ",
    "syslog": TIME + " fern {}[7]: ",
    "syslog with a priority": "<30>1 " + TIME + " fern {} 7 - - ",
    "logcli": TIME + ' {{app="{}"}} ',
    "aws logs tail": TIME + " ecs/{}/0c4d5e6f7a8b4c0d9e2f3a400c4d5e6f ",
}


def prefixed(name, *services, text=RECORD):
    return [PREFIXES[name].format(service) + text for service in services]


@pytest.mark.parametrize("name", PREFIXES)
def test_a_selector_and_a_grouping_see_the_service(logs_of, name):
    lines = prefixed(name, "cart", "mail", "cart")
    logs = logs_of("\n".join(lines), labels={"job": "local"})
    assert logs.lines('{service_name="mail"}') == lines[1:2]
    assert logs.ask("label_values", "service_name", ALL_TIME) == ["cart", "mail"]
    counts = logs.ask("count", '{job="local"}', ALL_TIME, ["service_name"], None)
    assert counts == [{("cart",): 2, ("mail",): 1}]


def test_lines_with_no_time_have_their_service_too(logs_of):
    lines = prefixed("compose", "cart", "mail", text="listening")
    assert logs_of("\n".join(lines)).lines('{service_name="mail"}') == lines[1:]


def test_a_configured_name_goes_first(logs_of):
    logs = logs_of("\n".join(prefixed("syslog", "java")), labels={"app": "shop"})
    assert logs.ask("label_names", ALL_TIME) == ["app", "filename"]


def test_a_line_that_only_looks_prefixed_names_no_service(logs_of):
    logs = logs_of(f"{TIME} INFO up\n" * 9 + prefixed("syslog", "cart")[0])
    assert logs.ask("label_names", ALL_TIME) == ["filename"]


def test_a_file_that_the_selector_rules_out_is_not_read(tmp_path):
    wanted = write(tmp_path / "a.log", prefixed("syslog", "cart")[0])
    write(tmp_path / "b.log", "Dec  1 10:00:00 fern cart[7]: a line with no year")
    logs = Logs(tmp_path / "*.log")
    assert (logs.count(f"{{filename=`{wanted}`, service_name=`cart`}}"), logs.notes) == (1, [])


def test_a_trace_whose_every_line_has_a_prefix_is_one_event(product):
    trace = ["Traceback (most recent call last):", '  File "a.py", line 1, in f', "KeyError: 7"]
    lines = [line for text in trace for line in prefixed("syslog", "cart", text=text)]
    reply = product.run("summarize", write(product.home / "syslog", "\n".join(lines))).stdout
    assert "1 pattern" in reply
    assert "ERROR cart" in reply
    assert "KeyError: 7" in reply
