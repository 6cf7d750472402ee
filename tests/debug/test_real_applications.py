"""Real programs under the real OpenTelemetry agent and SDK."""

import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.debug import otlp
from tests.debug.session import column, eventually, notices, serving
from tests.support.outside import need

HERE = Path(__file__).parent
# A developer's own settings could send the test's records elsewhere.
CLEAN_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith("OTEL_") and not name.lower().endswith("_proxy")
}


@pytest.fixture(scope="module")
def java_shop(tmp_path_factory):
    need(shutil.which("java"), "Java 17 or later is not on PATH")
    maven = need(shutil.which("mvn"), "Maven is not on PATH")
    folder = tmp_path_factory.mktemp("java") / "shop"
    shutil.copytree(HERE / "java_shop", folder, ignore=shutil.ignore_patterns("target"))
    built = subprocess.run([maven, "-q", "-B"], cwd=folder, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    return folder


@contextmanager
def running_jvm(folder, receiver_port):
    """Yields the shop's port."""
    command = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-javaagent:target/opentelemetry-javaagent.jar",
        "-Dotel.javaagent.configuration-file=otel.properties",
        f"-Dotel.exporter.otlp.endpoint=http://127.0.0.1:{receiver_port}",
        *("-cp", f"target/classes{os.pathsep}target/dependency/*", "shop.Shop", "0"),
    ]
    options = {"cwd": folder, "env": CLEAN_ENVIRONMENT, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as jvm:
        try:
            yield int(next(line for line in jvm.stdout if "Listening" in line).split()[-1])
        finally:
            jvm.kill()


def run_python_shop(receiver_port, **environment):
    """The trace ids of its two requests."""
    launcher = shutil.which("opentelemetry-instrument", path=sysconfig.get_path("scripts"))
    environment |= {
        "OTEL_SERVICE_NAME": "python-shop",
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{receiver_port}",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_METRICS_EXPORTER": "none",
        "OTEL_EXPERIMENTAL_RESOURCE_DETECTORS": "process,host",
    }
    command = [launcher, sys.executable, HERE / "python_shop.py"]
    ran = subprocess.run(
        command, env=CLEAN_ENVIRONMENT | environment, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.split()


async def test_one_java_request_comes_back_by_its_invocation_id(java_shop, tmp_path):
    async with serving(tmp_path, otlp={}) as debug:
        with running_jvm(java_shop, debug.port) as shop_port:
            for _ in range(2):
                assert otlp.post(shop_port, "/orders", None) == (200, b"20 items\n")
            await eventually(debug.connections, lambda found: "shop" in found)
            errors = await eventually(
                lambda: debug.logs(level="error"), lambda reply: len(reply["data"]) == 2
            )
            await eventually(
                lambda: debug.sql(keyword="insert into audit"), lambda r: len(r["data"]) == 2
            )
            assert (await debug.connections())["shop"]["active"]
        first, second = column(errors, "invocationId")
        logs, sql = await debug.logs(invocationId=first), await debug.sql(invocationId=first)
        repeats = (await debug.aggregate())["data"]["repeatedStatements"]

    assert [(each["level"], each["logger"], each["message"]) for each in logs["data"]] == [
        ("INFO", "shop.orders", "Listing orders"),
        ("WARN", "shop.audit", "Auditing with password=[masked]"),
        ("ERROR", "shop.orders", "Receipt not sent"),
    ]
    assert logs["data"][1]["thread"] == "audit-worker"
    assert logs["data"][2]["throwable"] == "java.lang.IllegalStateException: mail is down"
    assert "at shop.Shop.listOrders" in logs["data"][2]["stackTrace"]
    assert "PROCESS_ENDED" in notices(logs)
    item_count = "select count(*) from items where order_id = ?;"
    assert column(sql, "sql") == [
        "select id from orders order by id;",
        *[item_count] * 5,
        "insert into audit (note) values (?);",
    ]
    assert set(column(sql, "dbType")) <= {"h2", "h2database"}
    assert [(each["invocationId"], each["normalizedSql"], each["count"]) for each in repeats] == [
        (second, item_count, 5),
        (first, item_count, 5),
    ]


@pytest.mark.parametrize(
    "environment",
    [{}, {"OTEL_SEMCONV_STABILITY_OPT_IN": "database", "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"}],
    ids=["defaults", "new conventions and gzip"],
)
async def test_one_python_request_comes_back_by_its_invocation_id(tmp_path, environment):
    async with serving(tmp_path, otlp={}) as debug:
        first, second = run_python_shop(debug.port, **environment)
        logs, sql = await debug.logs(invocationId=first), await debug.sql(invocationId=first)
        repeats = (await debug.aggregate())["data"]["repeatedStatements"]

    assert column(logs, "message") == ["Listing orders", "Auditing", "Receipt not sent"]
    assert column(logs, "level") == ["INFO", "WARN", "ERROR"]
    assert logs["data"][1]["attributes"] == {"api_key": "[masked]"}
    assert logs["data"][2]["throwable"] == "OperationalError: no such table: receipts"
    assert column(sql, "sql") == [
        *(f"select count(*) from items where order_id = {order};" for order in range(3)),
        "insert into audit (note) values ('orders listed');",
        "select * from receipts;",
    ]
    assert "PROCESS_ENDED" in notices(sql)
    assert "no such table" in sql["data"][-1]["error"]
    assert set(column(sql, "dbType")) == {"sqlite"}
    assert {each["invocationId"]: each["count"] for each in repeats} == {first: 3, second: 3}
