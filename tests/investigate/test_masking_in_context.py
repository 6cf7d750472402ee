"""Secrets that their own name or shape does not give away."""

import pytest

from logsluice._core import Batch, Formats, Masker, render_page
from tests.investigate.test_masking import BEGIN, END, MASKER, RANDOM, SECRET, in_json

# `§` marks the secret's place.
UNDER_A_PARENT = [
    "credentials.value=§ user=bob",
    "credentials.github=§",
    "spring.credentials.0.value: §",
    "secretValue=§",
    '{"SecretString":"§"}',
    "password_new=§",
    "user[credentials][value]=§&a=1",
    '{"credentials":{"type":"basic","user":"robert","value":"§"},"value":"visible"}',
    '{"credentials": [{"name": "database", "github": "§"}], "other": "visible"}',
    '{"secret":{"data":{"tls.crt":"§"},"expiresAt":"tomorrow"}}',
    '{"secrets":{"stripe":"§","rotated":"2026-03-04T10:00:00Z"}}',
    '{"passwords":["§"]}',
    '{"cookies":{"sid":"§"}}',
    '{\n  "credentials": {\n    "value": "§"\n  },\n  "value": "visible"\n}',
    "{'password': {'old': '§', 'length': 12}}",
    '{:credentials=>{:value=>"§"}}',
    "Credentials(user=robert, value=§) value=visible",
    "Secret{value='§'}",
    "credentials:\n  user: robert\n  value: §\nvalue: visible",
    "<credentials><user>robert</user><value>§</value></credentials><value>visible</value>",
    '{"key":"credentials.value","value":{"stringValue":"§"}}',
]
REDIS = [
    "AUTH §",
    "AUTH default §",
    "sending command: AUTH §",
    "HELLO 3 AUTH default § SETNAME shop",
    "AUTH § failed: connection reset",
    "cmd=auth §",
    '1772618400.1 [0 10.0.0.1:5000] "AUTH" "§"',
    '1772618400.1 [0 10.0.0.1:5000] "auth" "default" "§"',
    "*2\r\n$4\r\nAUTH\r\n$12\r\n§\r\n",
    "command: { name: 'auth', args: [ '§' ] }",
    '{"command":"AUTH","args":["default","§"]}',
    "execute_command('AUTH', '§')",
    "redis-cli -h cache -a § ping",
    "CONFIG SET requirepass §",
    "redis-server --masterauth § --port 1",
    "REDISCLI_AUTH=§",
    "ACL SETUSER shop on >§ ~* +@all",
]


@pytest.mark.parametrize("around", [*UNDER_A_PARENT, *REDIS])
def test_only_the_secret_goes(around):
    text, expected = around.replace("§", SECRET), around.replace("§", "[masked]")
    for _ in range(3):
        assert MASKER.mask(text) == (expected, 1)
        assert MASKER.mask(expected) == (expected, 0)
        text, expected = in_json(text), in_json(expected)


@pytest.mark.parametrize(
    "text",
    [
        "AUTH swordfish",
        "AUTH default swordfish",
        "credentials={user=bob, value=swordfish}",
        "{Credentials:{User:bob Value:swordfish}}",
        "credentials=map[user:bob value:swordfish]",
        "credentials=Login(user=bob, value=swordfish)",
    ],
)
def test_a_plain_word_is_a_secret_too(text):
    assert "swordfish" not in MASKER.mask(text)[0]


@pytest.mark.parametrize(
    "text",
    [
        "AUTH failed",
        "AUTH OK",
        "ERR AUTH <password> called without any password configured",
        "NOAUTH Authentication required.",
        "[AUTH] user bob logged in",
        "INFO AUTH user=robert1 ip=192.0.2.1",
        "basic auth for robert1",
        "requirepass is not set",
        '{"type":"AUTH","user":"robert1"}',
        '{"tags":["auth","billing"]}',
        "passwd[1234]: changed for root",
        "token.count=1200345 token.type=refresh password_reset=started token.refresh=failed",
        "c.a.token.JwtFilter: 123e4567-e89b-12d3-a456-426614174000 at token.go:1234567",
        "at com.example.Tokens.refreshToken(Tokens.java:12)",
        '{"tokens":{"input":1200345,"output":12},"authorization":{"decision":"forbidden"}}',
        "sent etag aB3dE5gH7jK9mN1pQ2sT4v==",
    ],
)
def test_evidence_stays(text):
    assert MASKER.mask(text) == (text, 0)
    assert MASKER.mask(in_json(text)) == (in_json(text), 0)


@pytest.mark.parametrize("name", ["credentials.value", "credentials_value", "db_secrets_stripe"])
def test_a_flattened_name_keeps_its_parent(name):
    assert MASKER.mask_value(name, "swordfish") == ("[masked]", 1)


def test_a_pattern_that_spells_a_name_applies_to_that_field():
    for pattern in (r"member=(\d+)", r'"member": ?"(\d+)"'):
        assert Masker([pattern]).mask_value("member", "4711") == ("[masked]", 1)
        assert Masker([pattern]).mask_value("order", "4711") == ("4711", 0)


WRAPPERS = ["§", "2026-03-04 10:00:01,2 INFO app: §", '{"level":"info","msg":"§"}']


def shown(lines, *, raw):
    batch = Batch([(n, {"app": "a"}, line, {}) for n, line in enumerate(lines)])
    options = {"timezone": "UTC", "budget": 9999, "keep_newest": False}
    return render_page(batch, formats=Formats(["app"]), masker=MASKER, raw=raw, **options).text


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("last", ["zQ9x", "zQ9xyw==", "zQ9x" + RANDOM[:36]])
def test_the_last_line_of_a_key_is_known_by_either_neighbour(wrapper, last, raw):
    for key in ([BEGIN, RANDOM, last, END], [RANDOM, last], [last, END]):
        text = shown([wrapper.replace("§", line) for line in ["before", *key, "latest"]], raw=raw)
        assert "zQ9x" not in text
        assert "before" in text and "latest" in text


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_padded_last_line_is_known_alone(wrapper):
    assert MASKER.mask(wrapper.replace("§", "zQ9xyw==")) == (wrapper.replace("§", "[masked]"), 1)


@pytest.mark.parametrize(
    ("pattern", "text", "times"),
    [(r"(a+)+\1(?=b)", "a" * 60, 50_000), (r"(?:(?=.*x$).)*y", "a" * 60_000 + "x", 200)],
    ids=["backtracks", "looks ahead"],
)
def test_what_a_slow_pattern_could_not_finish_is_hidden(pattern, text, times):
    masker = Masker([pattern])
    assert masker.mask("short") == ("short", 0)
    assert not masker.ran_out_of_time
    # Without a bound on all texts together, so many would take longer than a test may.
    assert {masker.mask(text) for _ in range(times)} == {("[masked]", 1)}
    assert masker.ran_out_of_time


def test_a_sound_pattern_is_not_held_to_the_size_of_the_text():
    text = "word " * 20_000
    assert Masker([r"(?<=otp )\d+"]).mask(text + "otp 99") == (text + "otp [masked]", 1)
