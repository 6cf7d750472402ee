"""Rules on what descriptions say, in English and Japanese.

Japanese has no spaces, so a word is told from a longer one that contains it by its neighbours.
"""

import re
from collections.abc import Iterator

from logsluice._gauge.lint.issue import Issue
from logsluice._gauge.protocol.schemas import Field, fields, forms, required_in
from logsluice._gauge.wire import Json, as_object, as_text

_SHORTEST, _LONGEST = 20, 500
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# A parameter whose name ends in one of these takes what anyone would expect.
_EVIDENT_WORDS = "path file filename directory folder url uri content message text"


def _words(english: str, japanese: str = "(?!)") -> re.Pattern[str]:
    # With ASCII boundaries, an English word is also found between Japanese characters.
    return re.compile(rf"\b(?:{english})\b|{japanese}", re.IGNORECASE | re.ASCII)


_VAGUE = (
    re.compile("(?<!不)適切な"),
    re.compile("必要に応じて"),
    _words(
        r"(?<![/\\_-])(?<!\w\.)etc(?![/\\_-]|\.\w)",
        r"(?:など|(?<![平同均対高上中初下劣優不一冪])等)[。.)）\s]*\Z",  # noqa: RUF001
    ),
    re.compile("(?<!規則)(?<!礼儀)正し(?:い(?!か)|く(?!な[いかく]|あり))"),
    re.compile("(?<!不)適当な"),
    _words(r"any\s+suitable"),
    _words(r"as\s+needed"),
    _words(r"if\s+necessary"),
)
_RESULT = _words(
    r"return(?:s|ed|ing)?|responses?|responds|outputs?|results?|repl(?:y|ies)|gives|yields"
    # A tool that shows or lists something has said what comes back.
    r"|(?:\A|(?<=\.\s))(?:shows?|lists?|echo(?:es)?|prints?|reports|displays?)",
    "(?<!繰り)(?<!折り)(?<!繰)(?<!折)返[すしさ]|返却|戻り値|返り値|レスポンス|出力",
)
_WHEN_ABSENT = _words(
    r"defaults?|defaulting|omit(?:s|ted)?|absent|unset|unspecified|unless|otherwise|left\s+out"
    r"|leave\s+(?:it\s+)?(?:out|empty|blank)|without\s+(?:it|one|this)"
    r"|(?:if|when)\s+(?:not\s+)?(?:provided|given|set|specified|supplied|present|empty)"
    r"|required\s+(?:if|when|with|for)|only\s+(?:if|when|with|for)",
    "デフォルト|既定|省略|未指定|指定(?:しない|がない|され(?:ない|た)|した)場合",
)


def description_issues(tool: Json) -> Iterator[Issue]:
    text = as_text(tool.get("description")).strip()

    def issue(rule: str, message: str, suggestion: str) -> Issue:
        return Issue(rule, "description", message, suggestion)

    if not text:
        advice = "Say what the tool does, when to use it, and what it returns."
        yield issue("missing-description", "The tool has no description.", advice)
        return
    for found in filter(None, (pattern.search(text) for pattern in _VAGUE)):
        message = f"The description says {found[0]!r}, which leaves the model to guess."
        yield issue("ambiguous-description", message, "Name the cases or values that are meant.")
    if not _RESULT.search(text) and not as_object(tool.get("outputSchema")):
        message = "The description does not say what the tool returns."
        advice = "Add a sentence such as 'Returns ...', or publish an output schema."
        yield issue("missing-return-description", message, advice)
    length = f"The description has {len(text)} characters."
    if len(text) < _SHORTEST:
        yield issue("description-too-short", length, "Add when to use it and what it returns.")
    if len(text) > _LONGEST:
        advice = f"Keep it to {_LONGEST}, and move details to the parameters they concern."
        yield issue("description-too-long", length, advice)


def parameter_issues(tool: Json) -> Iterator[Issue]:
    schema = as_object(tool.get("inputSchema"))
    parameters = fields(schema)
    outer = {parameter.path: parameter for parameter in parameters if not parameter.parent}
    required = dict.fromkeys([*required_in(schema), *(n for n, p in outer.items() if p.required)])
    describe = "Describe its meaning and format, with an example."
    bare = _undescribed(schema, parameters)
    for name in required:
        field = f"parameters.{name}"
        if name not in outer:
            message = f"The required parameter {name!r} is not among the properties."
            yield Issue("missing-param-description", field, message, describe)
        elif name in bare:
            message = f"The required parameter {name!r} has no description."
            milder = "warning" if _can_be_guessed(outer[name], tool) else None
            yield Issue("missing-param-description", field, message, describe, milder)
    for parameter in parameters:
        name, field = parameter.path, f"parameters.{parameter.path}"
        if name in required:
            continue
        explained = parameter.has("default") or _WHEN_ABSENT.search(parameter.description)
        if name in outer and not explained:
            message = f"Nothing says what happens without the optional parameter {name!r}."
            advice = "Add a default to the schema, or say in the description what omitting it does."
            yield Issue("missing-default-value", field, message, advice)
        # A closed set of values speaks for itself.
        if name in bare and not parameter.has("enum", "const"):
            message = f"The parameter {name!r} has no description."
            yield Issue("undescribed-parameter", field, message, describe)


def _undescribed(schema: Json, parameters: list[Field]) -> set[str]:
    """A list or an object needs no description of its own if its items or members have theirs."""
    bare: set[str] = set()
    members_described: dict[str, bool] = {}
    for parameter in reversed(parameters):
        items = (item for form in parameter.forms for item in forms(schema, form.get("items")))
        is_described = bool(
            parameter.description
            or members_described.get(parameter.path)
            or any(as_text(item.get("description")).strip() for item in items)
        )
        if not is_described:
            bare.add(parameter.path)
        is_clear = is_described or parameter.has("enum", "const")
        members_described[parameter.parent] = is_clear and members_described.get(
            parameter.parent, True
        )
    return bare


def _can_be_guessed(parameter: Field, tool: Json) -> bool:
    """Whether its schema, its name or the tool's description tells a model what to send."""
    words = _stems(parameter.path)
    is_evident = bool(words) and words[-1] in _stems(_EVIDENT_WORDS)
    if is_evident or parameter.has("enum", "const", "format", "examples"):
        return True
    telling = {*words} - {*_stems("name")} or {*words}
    return bool(telling) and telling <= {*_stems(as_text(tool.get("description")))}


def _stems(text: str) -> list[str]:
    """Each word, cut so that its singular and its plural are alike."""
    return [word.lower().removesuffix("s").removesuffix("e") for word in _NAME_WORD.findall(text)]
