import random
import string
from itertools import pairwise, product

import pytest

from logsluice import group_lines

NAMES = ["alice", "bob", "carol", "dave", "erin", "frank"]
MANY_NAMES = [name + ending for name in NAMES for ending in ["", "son", "ova", "ix", "ette", "o"]]
SURNAMES = "王李张刘陈杨黄赵吴周徐孙马朱胡"
GIVEN_NAMES = "伟芳娜敏静丽强磊军洋勇艳杰娟涛"


@pytest.mark.parametrize(
    "lines",
    [
        ["took 5 ms", "took 1.25 s", "took 12ms"],
        ["sent 900 bytes, done", "sent 2048 bytes (2.0 KB), done"],
        ["open /var/log/a.txt failed", r"open C:\logs\b.txt failed", "open s3://b/k?x=y failed"],
        ["peer 10.0.0.1:80 left", "peer db.example.org left", "peer fe80::ab:cd left"],
        ["mask ffffffff set", "mask 0x1f set", "mask 123e4567-e89b-12d3-a456-426614174000 set"],
        ["link aa:bb:cc:01:de:ff is new", "link 01:02:03:04:05:06 is new"],
        ["drop blk_1", "drop blk_2 blk_3, blk_4"],
        ["due Fri Jun 17 07:07:00 UTC 2005", "due Mon May 2 01:00:00 PDT 2011"],
        ["mail to a@example.org sent", "mail to Bob.Ray@Example.org sent"],
        ['lock tag="Main Screen" held', 'lock tag="sync" held'],
        [f"login refused for user {name}" for name in NAMES[:3]],
        [f"flushed in queue {name}" for name in NAMES[:3]],
        [f"paid user={a} region={b} plan={c}" for a, b, c in product(NAMES[:3], repeat=3)],
        [f"saved new={a} draft={b} own={c}" for a, b, c in product(["true", "false"], repeat=3)],
        [f'{{"by":"{a}","to":"{b}"}}' for a, b in pairwise(NAMES)],
        [f"order placed by {a.title()} {b.title()} today" for a, b in pairwise(NAMES)],
        [
            f"{a} {b} paid {c} {d} 5 in cash"
            for a, b, c, d in zip(*(map(str.title, MANY_NAMES[n:]) for n in range(4)), strict=False)
        ],
        [f"search for {a} {b} gave 3 hits" for a, b in pairwise(MANY_NAMES)],
        [f"moved state={name}" for name in MANY_NAMES],
        ["read a.csv again", "read Report.pdf again", "read notes.json again"],
        ["dial localhost:80 ended", "dial 10.0.0.1:80 ended", "dial mail.shop.berlin:25 ended"],
        ["route stops=[rome, oslo] n=1", "route stops=[bern] n=2", "route stops=[] n=3"],
        ["kept 1 row", "kept 2 rows"],
        ["sent to postal code 10115", "sent to postal code 80331"],
        ["订单1支付成功", "订单20支付成功。", "订单A-17支付成功"],
        [f"用户{a}{b}登录成功" for a, b in zip(SURNAMES, GIVEN_NAMES, strict=True)],
        [f"quota of {name} is nearly used" for name in NAMES],
        ["parent of the job is 17 now", "parent of the job is none now"],
        ["Größe 5 überschritten", "Größe 77 überschritten"],
        ["", "   ", "---"],
    ],
    ids=lambda lines: lines[0],
)
def test_values_do_not_divide_a_pattern(lines):
    assert group_lines(lines) == [0] * len(lines)


@pytest.mark.parametrize(
    "lines",
    [
        [
            f"job 7 of the queue {w}"
            for w in ["started", "failed", "stopped", "queued", "paused", "done"]
        ],
        [f'"{method} /a HTTP/1.1" status 200' for method in ["GET", "PUT", "POST", "DELETE"]],
        ["admin user created 5 keys", "admin user deleted 5 keys"],
        ["cache enabled=true", "cache enabled=false"],
        ["task 1", "task 1 failed"],
        ["caught Http2Exception in reader", "caught OAuth2Exception in reader"],
        ["user login from 10.0.0.1", "user logout from 10.0.0.1"],
        [f"event order.{name} id=1" for name in ["created", "cancelled", "refund", "pay"]],
        ["got com.shop.order.created.v1", "got com.shop.order.cancelled.v1"],
        ["job_42_finished", "job_42_failed", "sync_42_failed"],
        [f'checked result="{name}" order=1' for name in NAMES],
        [f'{{"order":1,"payment_status":"{name}"}}' for name in NAMES],
        ['opened mode="read" n=1', 'opened mode="write" n=1'],
        ['checked link="all is well" n=1', 'checked link="timed out" n=1'],
        ["worker 7 exited with code 0", "worker 7 exited with code 137"],
        ["charge ended error_code=E4012", "charge ended error_code=E5001"],
        ["the upstream answered HTTP 200", "the upstream answered HTTP 503"],
        [f"failed to {verb} the config file" for verb in ["open", "read", "parse", "lock", "sync"]],
        ["ran steps=[load, save] n=1", "ran steps=[load, timeout] n=1"],
        ["--> GET /a", "<-- GET /a"],
        ["订单1支付成功", "订单1支付失败", "订单1库存不足已取消"],
        ["读取/data/a.txt成功", "读取/data/a.txt失败"],
        ["注文1を受け付けました", "注文1を取り消しました"],
        ["คำสั่งซื้อ1สำเร็จ", "คำสั่งซื้อ1ล้มเหลว"],
        ['level=info msg="job done"', 'level=info msg="disk full"'],
        [f"{word}" for word in string.ascii_lowercase],
    ],
    ids=lambda lines: lines[0],
)
def test_different_events_stay_apart(lines):
    assert group_lines(lines) == list(range(len(lines)))


@pytest.mark.parametrize("wording", ["answer of the till was {} today", "answer till={} n=1"])
@pytest.mark.parametrize("cause", ["timeout", "card_declined", "AuthFailure"])
def test_a_cause_does_not_vanish_among_values(wording, cause):
    lines = [wording.format(word) for word in [*MANY_NAMES, "17", cause]]
    assert group_lines(lines) == [0] * (len(lines) - 1) + [1]


def test_the_most_varied_key_gives_way_first():
    pairs = list(product(["read", "write"], NAMES[:3]))
    assert group_lines([f"opened mode={a} by={b}" for a, b in pairs]) == [0, 0, 0, 1, 1, 1]


def random_word(rng):
    return "".join(rng.choices("ghijklmnopqrstuvwxyz", k=7))


def test_several_words_may_vary_at_once():
    rng = random.Random(1)
    templates = [
        "moved {} from shelf {} by hand",
        "{} joined the room {} today",
        "sold {} to {} ok",
    ]
    truth = [0, 1, 2] * 40
    lines = [templates[n].format(random_word(rng), random_word(rng)) for n in truth]
    assert group_lines(lines) == truth


def test_the_order_of_lines_does_not_change_the_groups():
    rng = random.Random(2)
    words = [*NAMES, "user", "failed", "42", "to", "Disk"]
    lines = [" ".join(rng.choices(words, k=4)) for _ in range(800)]

    def groups(lines):
        found = {}
        for line, group in zip(lines, group_lines(lines), strict=True):
            found.setdefault(group, set()).add(line)
        return {frozenset(members) for members in found.values()}

    assert groups(lines) == groups(rng.sample(lines, len(lines)))


def test_any_text_gets_a_group():
    rng = random.Random(3)
    alphabet = "aZ09 ./\\:=\"'@-é€订ก😀。*<_\n\x00\x1b"
    lines = ["".join(rng.choices(alphabet, k=rng.randrange(40))) for _ in range(5000)]
    groups = group_lines([*lines, "é" * 1_000_000, "word " * 100_000])
    assert list(dict.fromkeys(groups)) == list(range(max(groups) + 1))
    assert group_lines([]) == []


def test_one_string_is_not_taken_for_a_list():
    with pytest.raises(TypeError):
        group_lines("one line")
