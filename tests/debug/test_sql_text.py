import random

import pytest

from logsluice._config.connection import Masking
from logsluice._debug.masking import Secrets
from logsluice._debug.sql_layout import printed
from logsluice._debug.sql_text import normalize, tokens

BLANK = {"space", "comment"}


@pytest.mark.parametrize(
    ("sql", "shape"),
    [
        (
            "select * from bin7 where n in (4, -2.5) and k='x';",
            "select * from bin7 where n in (?, -?) and k=?;",
        ),
        (r"SELECT 'it''s', 'a\'b', ''", "SELECT ?, ?, ?"),
        ("select 1e5, 2.5E-3, .5, 7., t1.c2, $1, 0x1F", "select ?, ?, ?, ?, t1.c2, $1, 0x1F"),
        ("""select "a 1", `b  2`, [c 'x']""", """select "a 1", `b  2`, [c 'x']"""),
        (" /* it's */ select/**/1 -- 'x\n\t from  t ", "select ? from t"),
        ("select '-- /*' from t", "select ? from t"),
        ("select 'never closed", "select ?"),
        (r"a like ? escape '\' and b = 7 and c = 'x'", "a like ? escape ? and b = ? and c = ?"),
    ],
)
def test_normalizing(sql, shape):
    assert normalize(sql) == shape


def test_compress_keeps_quoted_text():
    assert printed("select\n  'a  -- b' -- c\nfrom t", "Compress") == "select 'a  -- b' from t;"


def test_a_backslash_at_the_end_of_a_string_costs_no_text():
    sql = r"select 'C:\', 'a -- b', 'D:\' from t;"
    assert printed(sql, "Compress") == sql


def test_pretty_prints_as_the_agent_does():
    assert printed(
        "select id, total from invoice where state = 'OPEN' and total > 40", "Pretty"
    ) == (
        "select\n    id,\n    total \nfrom\n    invoice \nwhere\n    state = 'OPEN' \n"
        "    and total > 40;"
    )


def test_pretty_indents_subqueries_and_leaves_phrases_whole():
    sql = (
        "select extract(day from a.from), f(1, 2) from a left join b on x between 1 and 2 "
        "where id in (select id from c) order by 1 for update"
    )
    assert [line.rstrip() for line in printed(sql, "Pretty").splitlines()] == [
        "select",
        "    extract(day from a.from),",
        "    f(1, 2)",
        "from",
        "    a",
        "    left join b on x between 1 and 2",
        "where",
        "    id in (",
        "        select",
        "            id",
        "        from",
        "            c",
        "    )",
        "order by",
        "    1 for update;",
    ]


def test_printing_changes_nothing_but_blanks():
    words = "select|from|and|left join|group by|between|(|)|,|'a  b'|\"c\"|1.5|t.x|/* , */|-- )\n"
    chance = random.Random(6)
    for _ in range(500):
        sql = " ".join(chance.choices(words.split("|"), k=25)) + " ;"
        for mode in ("Pretty", "Compress"):
            kept = [t[0] for t in tokens(printed(sql, mode)) if t.lastgroup not in BLANK]
            assert kept == [t[0] for t in tokens(sql) if t.lastgroup not in BLANK]


@pytest.mark.parametrize(
    ("sql", "shown"),
    [
        (
            "insert into u (id, `password`, bio) values (f(1, 2), 'a,b)', 'x'), (2, md5('c'), 'y')",
            "insert into u (id, `password`, bio) values "
            "(f(1, 2), '[masked]', 'x'), (2, md5('[masked]'), 'y')",
        ),
        (
            "INSERT \nINTO\n u\n (api_token, n) \nVALUES\n ('t0k3n', 1);",
            "INSERT \nINTO\n u\n (api_token, n) \nVALUES\n ('[masked]', 1);",
        ),
        (
            r"insert into u (home, password) values ('C:\', 'abc')",
            r"insert into u (home, password) values ('C:\', '[masked]')",
        ),
        ("create user a identified by 'it''s'", "create user a identified by '[masked]'"),
        (
            "update u set password = 'abc' where id = 1",
            "update u set password = '[masked]' where id = 1",
        ),
        ("set `password` = 'abc', `n` = 'x'", "set `password` = '[masked]', `n` = 'x'"),
        ("set `passcode`=1234, n=5", "set `passcode`=[masked], n=5"),
        ("set password='it''s long', n='x'", "set password='[masked]', n='x'"),
        ("set `password` = md5('a b'), n = 'x'", "set `password` = md5('[masked]'), n = 'x'"),
        ("where api_key not in ('a', 'b')", "where api_key not in ('[masked]', '[masked]')"),
        ("where u.token <> 'a' or n like 'x'", "where u.token <> '[masked]' or n like 'x'"),
        ("where password LIKE N'a'", "where password LIKE N'[masked]'"),
        ('"password"=12-ab', '"password"=[masked]'),
        ("where token in (select t from s)", None),
        ("insert into u (name, password) values (?, ?)", None),
        ("select 1 from u where password = ? and token = $1", None),
    ],
)
def test_secrets_in_sql(sql, shown):
    assert Secrets(Masking()).mask(sql) == (shown or sql, (shown or "").count("[masked]"))


INSERT = "INSERT INTO users (name, password_hash) VALUES (?, ?)"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n"])
@pytest.mark.parametrize(
    ("statement", "values", "shown"),
    [
        (INSERT, "('ann', 'a)]b')", "([masked])"),
        (INSERT, "[('ann', 'abc'), ('bo', 'def')]", "[[masked]]"),
        (INSERT, "{'name': 'ann', 'password': 'abc'}", "{'name': 'ann', 'password': '[masked]'}"),
        ("SELECT users.id FROM users WHERE users.api_key = ?", "('abc',)", "([masked])"),
        ("SELECT users.password FROM users WHERE users.id = ?", "(7,)", "(7,)"),
        ("INSERT INTO usage (id, token_count) VALUES (?, ?)", "(7, 8)", "(7, 8)"),
    ],
)
def test_values_in_an_error_of_sqlalchemy(statement, values, shown, line_end):
    def error(parameters):
        return line_end.join(["failed", f"[SQL: {statement}]", f"[parameters: {parameters}]", "x"])

    assert Secrets(Masking()).mask(error(values) * 2)[0] == error(shown) * 2


def test_masking_can_be_extended_or_turned_off():
    text = "card 4111 password=abc"
    assert Secrets(Masking(patterns=[r"card (\d+)"])).mask(text)[1] == 2
    assert Secrets(Masking(enabled=False)).mask(text) == (text, 0)
