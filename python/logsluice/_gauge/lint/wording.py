"""Rules on what descriptions say, in English and Japanese.

Japanese has no spaces, so a word is told from a longer one that contains it by its neighbours.
"""

import re
from collections.abc import Iterator

from logsluice._gauge.lint.issue import Issue
from logsluice._gauge.protocol.schemas import fields, required_in
from logsluice._gauge.wire import Json, as_object, as_text

_SHORTEST, _LONGEST = 20, 500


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
    for name in required:
        if name not in outer or not outer[name].description:
            lack = "has no description" if name in outer else "is not among the properties"
            message = f"The required parameter {name!r} {lack}."
            yield Issue("missing-param-description", f"parameters.{name}", message, describe)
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
        if not parameter.description and not parameter.has("enum", "const"):
            message = f"The parameter {name!r} has no description."
            yield Issue("undescribed-parameter", field, message, describe)
