import random
import string

import pytest

from logsluice import group_lines

NAMES = ["alice", "bob", "carol", "dave", "erin", "frank"]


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
        ["login refused for user root", "login refused for user admin"],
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
        ['level=info msg="job done"', 'level=info msg="disk full"'],
        [f"{word}" for word in string.ascii_lowercase],
    ],
    ids=lambda lines: lines[0],
)
def test_different_events_stay_apart(lines):
    assert group_lines(lines) == list(range(len(lines)))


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
    alphabet = "aZ09 ./\\:=\"'@-é€\n\x00\x1b"
    lines = ["".join(rng.choices(alphabet, k=rng.randrange(40))) for _ in range(5000)]
    groups = group_lines([*lines, "é" * 1_000_000, "word " * 100_000])
    assert list(dict.fromkeys(groups)) == list(range(max(groups) + 1))
    assert group_lines([]) == []


def test_one_string_is_not_taken_for_a_list():
    with pytest.raises(TypeError):
        group_lines("one line")
