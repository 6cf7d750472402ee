"""Key-shaped strings are assembled from parts, so that secret scanners pass this file."""

import base64
import json
import random

import pytest

from logsluice._core import Masker
from logsluice._errors import LogsluiceError
from tests.support.shop_logs import records

MASKER = Masker()
SECRET = "s3cr3t" + "Value9"
RANDOM = "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0iL" * 2
JWT = ".".join(["ey" + "JhbGciOiJIUzI1NiJ9", "ey" + "JzdWIiOiIxIn0", RANDOM[:43]])
BASIC = base64.b64encode(b"alice:wonderland").decode()
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))

# `§` marks the secret's place.
AROUND = [
    "password=§",
    "login password=§ user=bob",
    "DB_PASSWORD=§",
    "spring.datasource.password: §",
    "password = '§' AND id = 7",
    "password\u00a0=\u00a0'§'",
    "password:\u3000§",
    "password:\t§",
    "User(name=bob, password=§, age=3)",
    "User{name='bob', password='§'}",
    "{Name:bob Password:§}",
    "{'password': '§', 'a': 1}",
    "{'password': b'§'}",
    '{:password=>"§"}',
    '{"user":"bob","password":"§","n":1}',
    '{"clientSecret" : "§"}',
    '{"headers":{"x-api-key":["§"]}}',
    '{"name":"DB_PASSWORD","value":"§"}',
    '{"key": "password", "value": {"stringValue": "§"}}',
    "[('user', 'bob'), ('password', '§')]",
    "[(b'x-api-key', b'§')]",
    "Command '['mysql', '--password', '§', '-h', 'db']' failed",
    "Server=db;Pwd=§;User Id=sa",
    "GET /login?user=bob&password=§&next=/home HTTP/1.1",
    "GET /cb?access_token=§ HTTP/1.1",
    "next=%2Fa%3Fpassword%3D§%26b%3D1",
    "user[password]=§&x=1",
    r"a=1\u0026password\u003d§\u0026b=2",
    "curl -s -u bob:§ https://example.test",
    "+ curl --user 'bob@example.test:§' -X POST",
    "UPDATE `users` SET `password` = '§' WHERE id = 7",
    "SET password = md5('§'), n = 1",
    'Login { password: Some("§"), user: "bob" }',
    "mysql --password § --host db",
    "<password>§</password>",
    "ALTER USER bob PASSWORD '§'",
    "\x1b[36mpassword\x1b[0m=\x1b[35m§\x1b[0m done",
    "Authorization: Bearer §",
    "authorization=Token § path=/",
    "Authorization: §",
    "map[Authorization:[Bearer §] Accept:[*/*]]",
    '{"Authorization":"Bearer §"}',
    "sent bearer § upstream",
    "Cookie: sid=§",
    "Set-Cookie: sid=§; Path=/; HttpOnly",
    '{"cookie":"sid=§"}',
    "postgres://app:§@db:5432/shop",
    "redis://:§@cache",
    r"https:\/\/app:§@db\/x",
    "app:§@tcp(db:3306)/shop",
    "password=§\nnext line",
    "pässword é password=§ é",
]


def in_json(text):
    return json.dumps({"msg": text, "after": "kept"})


@pytest.mark.parametrize("around", AROUND)
def test_only_the_secret_goes(around):
    text, expected = around.replace("§", SECRET), around.replace("§", "[masked]")
    for _ in range(3):
        assert MASKER.mask(text) == (expected, 1)
        assert MASKER.mask(expected) == (expected, 0)
        text, expected = in_json(text), in_json(expected)


@pytest.mark.parametrize(
    "key",
    [
        JWT,
        "AK" + "IA" + "ABCDEFGH23456789",
        "AI" + "za" + RANDOM[:35],
        "gh" + "p_" + RANDOM[:36],
        "github" + "_pat_" + RANDOM,
        "gl" + "pat-" + RANDOM[:20],
        "gl" + "sa_" + RANDOM[:41],
        "xo" + "xb-1234-" + RANDOM[:24],
        "sk" + "_live_" + RANDOM[:24],
        "sk" + "-ant-api03-" + RANDOM,
        "sk" + "-" + RANDOM[:48],
        "np" + "m_" + RANDOM[:36],
    ],
    ids=lambda key: key[:4],
)
def test_well_known_keys(key):
    assert MASKER.mask(f"using {key}, twice:{key}") == ("using [masked], twice:[masked]", 2)
    assert MASKER.mask(in_json(f"a\n{key}\n")) == (in_json("a\n[masked]\n"), 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('password="two words" a=1', 'password="[masked]" a=1'),
        ("password=a&b,c;d e=1", "password=[masked] e=1"),
        ("password: swordfish", "password: [masked]"),
        ('{"password":"a\\"b\\\\","n":1}', '{"password":"[masked]","n":1}'),
        ('{"password":123456,"n":1}', '{"password":"[masked]","n":1}'),
        ('{"password":"cut off', '{"password":"[masked]'),
        ("amqp://u:p@ss/w@mq/v", "amqp://u:[masked]@mq/v"),
        ("amqp://u:pa/ss@mq/v", "amqp://u:[masked]@mq/v"),
        (f"https://{RANDOM[:40]}@git.test/r", "https://[masked]@git.test/r"),
        (f"got Basic {BASIC}", "got Basic [masked]"),
        (f"Authorization: Basic {BASIC} x", "Authorization: Basic [masked] x"),
        ('Authorization: Digest username="a", response="f0" x', "Authorization: Digest [masked] x"),
        ("Cookie: a=1; b=two x", "Cookie: a=[masked]; b=[masked] x"),
        (f"k {BEGIN}\n{RANDOM}\nAb==\n{END} x", f"k {BEGIN}[masked]{END} x"),
        (f"{BEGIN}\nProc-Type: 4,ENCRYPTED\n\n{RANDOM}\n{END}", f"{BEGIN}[masked]{END}"),
        (f"{BEGIN}\n{RANDOM}\n{RANDOM[:9]}", f"{BEGIN}[masked]"),
        (f"key: {RANDOM}\nAb==\n{END}", f"key: [masked]{END}"),
    ],
)
def test_awkward_values(text, expected):
    for _ in range(2):
        assert MASKER.mask(text)[0] == expected
        assert MASKER.mask(expected) == (expected, 0)
        text, expected = in_json(text), in_json(expected)


@pytest.mark.parametrize("around", ["§", "§\r", "INFO app: §", "msg=§ a=1", '{"log":"§\\n"}'])
@pytest.mark.parametrize("line", [RANDOM, RANDOM[:62] + "==", RANDOM + "a+B/c9"])
def test_a_private_key_that_arrives_line_by_line(around, line):
    for indent in range(130):
        text = " " * indent + around
        assert MASKER.mask(text.replace("§", line)) == (text.replace("§", "[masked]"), 1)


def test_the_short_last_line_of_a_key_is_masked_and_an_id_is_not():
    assert MASKER.mask(RANDOM[:22] + "==") == ("[masked]", 1)
    assert MASKER.mask(f"saved {RANDOM[:20]}")[1] == MASKER.mask_value("id", RANDOM[:20])[1] == 0


@pytest.mark.parametrize(
    "text",
    [
        "trace_id=4bf92f3577b34da6a3ce929d0e0e4736 span=00f067aa0ba902b7",
        "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "session 123e4567-e89b-12d3-a456-426614174000 key=user:7",
        "Failed password for root from 192.0.2.1 port 22",
        "Access denied for user 'a'@'b' (using password: YES)",
        "failed to refresh token: connection refused",
        "invalid password: must have 8 characters",
        "missing bearer token",
        "failed to read password: EOF",
        "OutOfMemoryError",
        '{"required":["password","email"],"args":["--password","--stdin"]}',
        '{"name":"DB_PASSWORD","valueFrom":"vault"}',
        "Basic authentication failed",
        "tokens=1200 max_tokens=4096 pass=12 bypass=enabled next_page_token=abc123def",
        "bob : TTY=pts/0 ; PWD=/home/bob ; USER=root",
        "password= user=bob",
        "UPDATE users SET password = $1, token = ? WHERE id = 3",
        '{"password":null,"token":"","secret":{"name":"db"},"pwd":"****"}',
        '{"msg":"Enter password:","user":"bob"}',
        "http://db:5432/a@b http://host/@alice ssh://git@host:22/r http://[::1]:80/a@b",
        "task-0123456789abcdefghij0123 auth::token::refresh",
        "at com.example.PasswordService.check(PasswordService.java:12)",
    ],
)
def test_evidence_stays(text):
    assert MASKER.mask(text) == (text, 0)
    assert MASKER.mask(in_json(text)) == (in_json(text), 0)


def test_the_shop_has_no_secrets():
    assert sum(MASKER.mask(record["line"])[1] for record in records(3000, 1)) == 0


def test_a_name_marks_its_value():
    assert MASKER.mask_value("db_password", "two words") == ("[masked]", 1)
    assert MASKER.mask_value("http.authorization", "Bearer abc") == ("Bearer [masked]", 1)
    assert MASKER.mask_value("url", "a://u:p@h") == ("a://u:[masked]@h", 1)
    assert MASKER.mask_value("user", "bob") == ("bob", 0)


def test_a_connection_adds_patterns():
    masker = Masker([r"\b\d{4}-\d{4}\b", r"pin (\w+)", r"(?<=otp )\d+", "mask"])
    masked = "card [masked] pin [masked] otp [masked] password=[masked]"
    assert masker.mask("card 1234-5678 pin ab12 otp 99 password=x") == (masked, 4)
    assert masker.mask(masked) == (masked, 0)


def test_a_bad_pattern_is_named_by_position_and_not_quoted():
    with pytest.raises(LogsluiceError, match="pattern 2 is not a valid") as caught:
        Masker(["ok", f"({SECRET}"])
    assert SECRET not in str(caught.value)


PIECES = [
    *[
        "password",
        "token",
        "Cookie",
        "Authorization",
        "Bearer",
        "Basic",
        "Digest",
        "--password",
        "<pwd>",
        "://",
        "@tcp(",
    ],
    *"=== ::: \"\" '' \\\\ ,;&@/[]{}<>\n\té€",
    *["u003d", "%3D", "\x1b[0m", "abc", SECRET, JWT, BEGIN, END, "[masked]"],
]


PIECES_OF_CONTEXT = [
    *["credentials", "secrets", "value", ".value", "AUTH", "auth", "args", "redis-cli", "-a"],
    *[
        "SETUSER",
        "requirepass",
        "<secret>",
        "</secret>",
        "\r\n",
        "$4",
        "Ab9z==",
        SECRET,
        "[masked]",
    ],
    *"== :: \"\" '' \\\\ ,,.[]{{}}()<>\n  é",
]


@pytest.mark.parametrize(
    ("seed", "pieces", "most"),
    [(5, PIECES, 12), (6, PIECES_OF_CONTEXT, 14)],
    ids=["alone", "in context"],
)
def test_any_text_is_survived_and_json_stays_json(seed, pieces, most):
    rng = random.Random(seed)
    for _ in range(20_000):
        text = "".join(rng.choices(pieces, k=rng.randrange(1, most)))
        masked, count = MASKER.mask(text)
        assert (masked == text) == (count == 0)
        assert MASKER.mask(masked) == (masked, 0), text
        assert json.loads(MASKER.mask(in_json(text))[0])["after"] == "kept", text


@pytest.mark.parametrize("text", ['{"msg":"password=hunter2(","n":1}', "password=hunter2('x n=1"])
def test_a_password_with_a_bracket_is_not_taken_for_a_call(text):
    assert "hunter2" not in Masker().mask(text)[0]
