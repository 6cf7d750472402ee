"""The lint rules, on tool lists written to meet or to just miss each."""

import json
import random

import pytest

from logsluice._gauge.check.examples import example_arguments
from logsluice._gauge.lint import Ignored, lint_tools
from logsluice._gauge.masking import Secrets
from logsluice._gauge.protocol.validation import ResultChecker
from logsluice._gauge.wire import as_object
from tests.gauge.driving import breaking_changes

TEXT = {"type": "string", "description": "A name."}


def tool(properties=None, required=None, schema=None, **overrides):
    """A tool with no issue but those that the arguments bring. Properties are required."""
    properties = properties or {}
    required = list(properties) if required is None else required
    whole = {"type": "object", "properties": properties, "required": required, **(schema or {})}
    return {
        "name": "get_order",
        "description": "Returns one order of the shop.",
        "inputSchema": whole,
        "annotations": {"readOnlyHint": True},
    } | overrides


def found(*tools):
    return [(issue["rule"], issue["field"]) for issue in lint_tools(tools)["issues"]]


def rules(description):
    return [rule for rule, _ in found(tool(description=description))]


def test_the_original_rules_keep_their_order_and_severity():
    properties = {"page": {"type": "integer", "description": "A page."}}
    short = tool(properties, required=["id"], description="適切な値 as needed")
    long = tool(name="other", description="Returns " + "x" * 493)
    reply = lint_tools([short, long])
    assert (reply["total_tools"], reply["total_issues"]) == (2, 7)
    keys = ["tool_name", "severity", "rule", "message", "suggestion", "field"]
    assert all(list(issue) == keys for issue in reply["issues"])
    assert [(i["rule"], i["severity"], i["field"]) for i in reply["issues"]] == [
        ("ambiguous-description", "warning", "description"),
        ("ambiguous-description", "warning", "description"),
        ("missing-param-description", "error", "parameters.id"),
        ("missing-default-value", "warning", "parameters.page"),
        ("missing-return-description", "warning", "description"),
        ("description-too-short", "info", "description"),
        ("description-too-long", "info", "description"),
    ]


@pytest.mark.parametrize(
    "words",
    [
        *("files, folders, etc.", "(a, b, etc)", "any suitable id", "As needed", "if necessary"),
        *("適切な形式", "必要に応じて", "正しい値", "正しく設定", "適当な名前"),
        *("画像など", "画像等", "画像など。", "画像etcを含む"),
    ],
)
def test_vague_words(words):
    assert rules(f"Returns an order of the shop: {words}") == ["ambiguous-description"]


@pytest.mark.parametrize(
    "words",
    [
        *("Fetch a sketch", "/etc/hosts", "etc/passwd", "etcd", "was needed", "many suitable ids"),
        *(
            "不適切な投稿を除く",
            "結果は平等",
            "操作は冪等。",
            "規則正しい間隔",
            "値が正しいかを調べる",
        ),
    ],
)
def test_words_that_only_contain_vague_ones(words):
    assert rules(f"Returns an order of the shop: {words}") == []


@pytest.mark.parametrize(
    ("words", "says_it"),
    [
        *(
            (words, True)
            for words in ("RETURNS", "the response", "outputs", "一覧を返します", "戻り値")
        ),
        *((words, False) for words in ("returnable", "a mailing list", "繰り返す")),
    ],
)
def test_words_for_the_result(words, says_it):
    expected = [] if says_it else ["missing-return-description"]
    assert rules(f"Looks into the shop, {words}") == expected


def test_an_output_schema_describes_the_result():
    quiet = tool(description="Looks into the shop's orders.", outputSchema={"type": "object"})
    assert found(quiet) == []


def test_lengths_at_their_edges():
    assert [rules("Returns ".ljust(length, "x")) for length in (19, 20, 500, 501)] == [
        ["description-too-short"],
        [],
        [],
        ["description-too-long"],
    ]


@pytest.mark.parametrize(
    "explanation",
    [
        {"default": None},
        {"description": "DEFAULT: all."},
        {"description": "Omit for all."},
        {"description": "デフォルトは全件"},
    ],
)
def test_an_optional_parameter_may_explain_itself(explanation):
    assert found(tool({"name": TEXT | explanation}, required=[])) == []


ROWS = {"type": "array", "description": "Rows."}
BARE = {"type": "object", "properties": {"id": {"type": "string"}}}
NODE = {"type": "object", "description": "A node.", "properties": {"next": {"$ref": "#/$defs/n"}}}
IN = "inputSchema.properties"


@pytest.mark.parametrize(
    ("broken", "rule", "field"),
    [
        (tool(description=None), "missing-description", "description"),
        (tool(description=" \n"), "missing-description", "description"),
        ("get_order", "malformed-tool", "tool"),
        (tool(annotations={"readOnlyHint": "yes"}), "malformed-tool", "annotations.readOnlyHint"),
        (tool(annotations=None), "missing-annotations", "annotations"),
        (tool(name="get order"), "illegal-name", "name"),
        (tool(name="x" * 129), "illegal-name", "name"),
        (tool(name=None), "illegal-name", "name"),
        (tool(inputSchema=None), "invalid-schema", "inputSchema"),
        (tool(inputSchema={}), "invalid-schema", "inputSchema.type"),
        (tool(outputSchema=[]), "invalid-schema", "outputSchema"),
        (tool({"a": TEXT | {"type": "text"}}), "invalid-schema", f"{IN}.a.type"),
        (tool({"a": TEXT | {"required": True}}), "invalid-schema", f"{IN}.a.required"),
        (tool({"a": TEXT | {"$ref": "#/nowhere"}}), "invalid-schema", f"{IN}.a"),
        (tool({"a": {"type": "string"}}), "missing-param-description", "parameters.a"),
        (
            tool({"a": {"type": "string", "default": ""}}, []),
            "undescribed-parameter",
            "parameters.a",
        ),
        (tool({"a": ROWS | {"items": BARE}}), "undescribed-parameter", "parameters.a[].id"),
        (tool(name="shop.get"), "strict-client", "name"),
        (tool({"a": ROWS}), "strict-client", f"{IN}.a"),
        (tool({"a b": TEXT}), "strict-client", f"{IN}.a b"),
        (tool({"a": {"description": "Any."}}), "strict-client", f"{IN}.a"),
        (tool({"a": TEXT | {"type": ["string", "null"]}}), "strict-client", f"{IN}.a"),
        (tool({"a": TEXT | {"$ref": "https://shop.test/a"}}), "strict-client", f"{IN}.a"),
        (tool(schema={"oneOf": [{}]}), "strict-client", "inputSchema.oneOf"),
        (
            tool({"a": {"$ref": "#/$defs/n"}}, schema={"$defs": {"n": NODE}}),
            "strict-client",
            "inputSchema",
        ),
    ],
)
def test_each_fault_is_one_issue(broken, rule, field):
    assert found(broken) == [(rule, field)]


def test_a_finding_in_several_tools_is_given_once_and_can_be_ignored_for_one():
    tools = [
        tool({"q": {"type": "string"}}, name=n, description=f"Returns all {n * 9}.") for n in "abc"
    ]
    [issue] = lint_tools(tools)["issues"]
    assert (issue["tool_name"], issue["also_in"]) == ("a", ["b", "c"])
    [issue] = lint_tools(tools, Ignored(["missing-param-description:a"]))["issues"]
    assert (issue["tool_name"], issue["also_in"]) == ("b", ["c"])


@pytest.mark.parametrize(
    ("name", "schema", "severity"),
    [
        ("mode", {}, "error"),
        ("order_id", {}, "error"),
        ("mode", {"enum": ["a"]}, "warning"),
        ("repoPath", {}, "warning"),
        ("shop_name", {}, "warning"),
    ],
)
def test_an_undescribed_parameter_is_an_error_if_nothing_explains_it(name, schema, severity):
    [issue] = lint_tools([tool({name: {"type": "string", **schema}})])["issues"]
    assert (issue["rule"], issue["severity"]) == ("missing-param-description", severity)


@pytest.mark.parametrize("items", [TEXT, {"type": "object", "properties": {"a": TEXT}}])
def test_described_items_describe_their_array(items):
    assert found(tool({"rows": {"type": "array", "items": items}})) == []


@pytest.mark.parametrize(
    ("reference", "schema"),
    [
        ("#name", {"$defs": {"n": TEXT | {"$anchor": "name"}}}),
        ("#/$defs/a~1b%20c", {"$defs": {"a/b c": TEXT}}),
        ("#/$defs/n/anyOf/0", {"$defs": {"n": {"anyOf": [TEXT]}}}),
    ],
)
def test_each_kind_of_reference_is_followed(reference, schema):
    assert found(tool({"a": {"$ref": reference}}, schema=schema)) == []


def test_a_boolean_property_schema_is_read():
    assert found(tool({"a": True})) == [
        ("missing-param-description", "parameters.a"),
        ("strict-client", f"{IN}.a"),
    ]


def test_a_description_is_found_through_a_reference():
    optional = {"anyOf": [{"$ref": "#/$defs/name"}, {"type": "null"}]}
    assert found(tool({"a": optional}, schema={"$defs": {"name": TEXT}})) == []


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (tool(), [("duplicate-name", "name")]),
        (tool(name="getOrder"), [("similar-tools", "name")]),
        (tool(name="read_order"), [("similar-tools", "description")]),
        (tool({"id": TEXT}, name="read_order"), []),
        (tool(name="get_user", description="Returns one user of the shop."), []),
    ],
)
def test_tools_that_are_alike(second, expected):
    assert found(tool(), second) == expected


def test_definitions_that_spell_out_billions_of_paths_are_cut_short():
    levels = {
        f"d{n}": {"type": "object", "properties": {k: {"$ref": f"#/$defs/d{n + 1}"} for k in "ab"}}
        for n in range(40)
    }
    bomb = tool({"a": {"$ref": "#/$defs/d0"}}, schema={"$defs": levels | {"d40": TEXT}})
    assert 1000 < len(found(bomb)) < 20_000


KEYS = [
    *("type", "properties", "items", "required", "anyOf", "allOf", "$ref", "$defs", "$schema"),
    *("$anchor", "$id", "enum", "const", "default", "description", "maximum", "pattern", "a"),
]
LEAVES = [None, True, 0, 1.5, "", "a", "object", "array", "#", "#/$defs/a", "#a", "http://[", "("]


def junk(rng, depth):
    if depth == 0 or rng.random() < 0.25:
        return rng.choice(LEAVES)
    if rng.random() < 0.25:
        return [junk(rng, depth - 1) for _ in range(rng.randrange(3))]
    return {key: junk(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(5))}


def junk_tool(rng):
    schemas = [
        {"properties": {"a": junk(rng, 4)}} if rng.random() < 0.7 else junk(rng, 4) for _ in "io"
    ]
    rest = {key: junk(rng, 1) for key in ("description", "annotations")}
    return {"name": "junk", "inputSchema": schemas[0], "outputSchema": schemas[1], **rest}


def test_no_malformed_tool_hides_the_next_one():
    rng = random.Random(7)
    for _ in range(300):
        first, second = junk_tool(rng), junk_tool(rng)
        issues = lint_tools([first, junk(rng, 2), tool(annotations=None)])["issues"]
        concerned = [i for i in issues if "get_order" in (i["tool_name"], *i.get("also_in", []))]
        assert [issue["rule"] for issue in concerned] == ["missing-annotations"]
        assert breaking_changes([first], [first]) == []
        # Everything else that reads a tool list must survive it too.
        json.dumps([breaking_changes([first], [second]), Secrets().listing([first])])
        json.dumps(example_arguments(as_object(first["inputSchema"])))
        ResultChecker([first]).fault_in("junk", {"structuredContent": junk(rng, 2)})
