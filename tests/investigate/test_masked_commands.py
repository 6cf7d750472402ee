"""Every logs command, on an outage in which secrets are what sets the failing requests apart."""

import json
import random
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.investigate.test_masking import BEGIN, END, RANDOM
from tests.support.process import Product

# Each secret holds this, in some case. None looks random, so only its place gives it away.
MARK = "zq9x"
START = datetime(2026, 3, 4, 10, tzinfo=UTC)
REQUESTS, ONSET = 1200, 800


def lines_of(number, rng):
    """Each line's service, level, message and fields."""
    client = rng.choice(["north", "south", "west"])
    ids = {"request_id": f"req-{number:05}"}
    secret = f"{MARK}{client}"
    yield "gate", "info", "accepted", ids | {"credentials": {"value": secret}, "api_key": secret}
    yield "gate", "info", f"cache AUTH default {secret} sent", ids
    env = {"name": "DB_PASSWORD", "value": secret}
    yield "shop", "info", f"dial postgres://app:{secret}@db/shop member={secret}", ids | env
    if number == ONSET - 2:
        yield "shop", "info", f"config reloaded, password={MARK}fresh requirepass {MARK}x", {}
        for part in (BEGIN, RANDOM, f"{MARK}Last", END):
            yield "shop", "info", part, ids
    if number >= ONSET and client == "west":
        yield "shop", "error", f"refused Authorization: Bearer {secret}", ids | {"token": secret}
    else:
        took = 900 if number >= ONSET and client == "south" else 20
        yield "shop", "info", "served", ids | {"duration_ms": took + rng.randrange(9)}


@pytest.fixture(scope="module", params=["json", "logfmt"])
def user(request, tmp_path_factory):
    product, rng = Product(tmp_path_factory.mktemp("home")), random.Random(1)
    with (product.home / "app.log").open("w") as file:
        for number in range(REQUESTS):
            for step, (service, level, message, fields) in enumerate(lines_of(number, rng)):
                time = START + timedelta(seconds=number, milliseconds=step)
                line = {"time": time.isoformat(), "level": level, "service": service}
                line |= {"msg": message, **fields}
                if request.param == "json":
                    print(json.dumps(line), file=file)
                    continue
                if credentials := line.pop("credentials", None):
                    line["credentials.value"] = credentials["value"]
                if line.pop("name", None):
                    line["db_password"] = line.pop("value")
                print(*(f"{name}={json.dumps(value)}" for name, value in line.items()), file=file)
    masking = {"patterns": [r"member=(\w+)"]}
    path = str(product.home / "app.log")
    product.configure({"connections": {"app": {"files": [path], "masking": masking}}})
    return product


WINDOW = ["--start", "2026-03-04T10:00:00Z", "--end", "2026-03-04T10:20:00Z"]
COMMANDS = {
    "explain": ["explain", "app", *WINDOW],
    "explain with a focus": ["explain", "app", *WINDOW, "--focus", '|= "refused"'],
    "summarize": ["summarize", "app", *WINDOW],
    "trace": ["trace", "app", *WINDOW, "--id", f"req-{ONSET - 2:05}"],
    "context": ["context", "app", "--time", "2026-03-04T10:13:18.003Z"],
    "fields": ["discover", "app", *WINDOW, "--fields"],
    "count": ["count", "app", "| regexp `app:(?P<part>\\w+)`", *WINDOW, "--group-by", "part"],
}


@pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])
@pytest.mark.parametrize("command", COMMANDS)
def test_no_secret_is_shown(user, command, form):
    done = user.run(*COMMANDS[command], *form)
    assert done.returncode == 0, done.stderr
    assert "[masked]" in done.stdout
    assert MARK not in (done.stdout + done.stderr).lower()


@pytest.mark.parametrize("form", [[], ["--raw"], ["--json"]], ids=["text", "raw", "json"])
def test_tail_shows_no_secret(user, form):
    # Standard input has no connection's patterns.
    lines = re.sub(r"member=\w+", "", (user.home / "app.log").read_text()).splitlines()
    around_the_key = lines[(ONSET - 3) * 4 :][:20]
    done = user.run("tail", "-", *form, input="\n".join(around_the_key))
    assert "PRIVATE KEY" in done.stdout
    assert MARK not in (done.stdout + done.stderr).lower()
