"""One finding in words. They state what was counted, and never that one thing caused another."""

from collections.abc import Callable

from logsluice._logs.findings import Background, Finding, NamedText, Number, Quoted, Sign, Who
from logsluice._logs.replies.figures import number
from logsluice._logs.replies.frame import cut, size, word

KINDS = {
    "errors": "errors",
    "new_lines": "changed",
    "silence": "stopped",
    "number": "slowed",
    "gap": "slowed",
    "flow": "broken_flow",
    "focus": "focus",
}
_NOTABLE_SHARE = 0.05
_ORDINARY = ("INFO", "DEBUG", "TRACE")
_SIZES = ("B", "kB", "MB", "GB", "TB")


def count(value: float, is_estimate: bool) -> str:
    return f"~{round(float(f'{value:.2g}'))}" if is_estimate and value else str(round(value))


def _expected(expected: float) -> str:
    if expected < 1:
        return "against under 1 at the usual rate" if expected else "none at other times"
    return f"against about {count(expected, True)[1:]} at the usual rate"


def amount(value: float, unit: str) -> str:
    scale = 1
    if unit == "ms" and value >= 1000:
        unit, scale = "s", 1000
    elif unit == "bytes":
        power = min((len(str(int(value))) - 1) // 3, len(_SIZES) - 1)
        unit, scale = _SIZES[power], 1000**power
    return number(float(f"{value / scale:.3g}")) + unit


def values(term: list[NamedText]) -> str:
    return f"{word(term[0]['name'])}={' or '.join(word(each['value']) for each in term)}"


def who_text(who: Who, *, has_stopped: bool = False) -> str:
    named = " and ".join(values(term) for term in who["terms"] if term)
    if who["alike"]:
        named += f" (the same as {', '.join(values([each]) for each in who['alike'])})"
    hit, matching, other_hit, others = (
        count(each, who["is_estimate"]) for each in (*who["matching"], *who["others"])
    )
    if has_stopped:
        return f"{named}: {hit} lines, while other values had {others}"
    noun = "requests" if who["is_of_requests"] else "lines"
    return f"{named}: {hit} of {matching} {noun}, against {other_hit} of {others} others"


class Wording:
    """`width` is the most bytes for the text of one line of the logs."""

    def __init__(self, clock: Callable[[int], str], width: int) -> None:
        self._clock = clock
        self._width = width

    def text(self, line: Quoted, share: float = 1) -> str:
        text, room = line["text"], int(self._width * share)
        if size(text) > room and line["level"] not in _ORDINARY:
            # An error that wraps another names the cause last.
            end = text.encode()[-(room * 2 // 5) :].decode(errors="ignore")
            return f"«{cut(text, room - size(end))}{end}»"
        return f"«{cut(text, room)}»"

    def line(self, line: Quoted) -> str:
        head = [self._clock(line["time"]), line["level"], line["service"]]
        return " ".join([*filter(None, head), self.text(line)])

    def _step(self, line: Quoted) -> str:
        return f"{line['service']} {self.text(line, 0.5)}".lstrip()

    def summary(self, sign: Sign) -> str:
        """What changed and by how much, without where and when."""
        detail, usual = sign["detail"], _expected(sign["expected"])
        like = f"like {self.text(sign['example'], 0.5)}"
        if detail["type"] == "errors":
            errors = _counted(sign, "warning" if detail["is_warning"] else "error")
            kinds = f" of {detail['patterns']} kinds, some" if detail["patterns"] > 1 else ""
            return f"{errors}{kinds} {like}, {usual}"
        if detail["type"] == "new_lines":
            return f"{_counted(sign, 'line')} {like}, {usual}"
        if detail["type"] == "silence":
            lines = f"only {_counted(sign, 'line')}" if sign["count"] else "no lines"
            terms = [[detail["within"]] if detail["within"] else [], detail["values"]]
            named = " and ".join(values(term) for term in terms if term)
            which = f" with {named}" if named else ""
            scope = {"everything": " from any service", "service": "", "pattern": f" {like}"}
            return f"{lines}{which}{scope[detail['scope']]}, {usual}"
        if detail["type"] == "number":
            return f"{_growth(detail)} in {_share(sign)} lines {like}"
        if detail["type"] == "gap":
            steps = f"from {self._step(detail['after'])} to {self._step(sign['example'])}"
            times = f"from {amount(detail['usual'], 'ms')} to {amount(detail['now'], 'ms')}"
            return f"the time {steps} grew {times} in {_share(sign)} requests"
        if detail["type"] == "flow":
            before = (detail["usual_missed"], detail["usual_of"])
            missed, of = (count(each, sign["is_estimate"]) for each in before)
            return (
                f"{_share(sign)} requests at {self._step(sign['example'])} did not reach a line "
                f"like {self._step(detail['missing'])}, against {missed} of {of} at other times"
            )
        rate = usual if detail["has_risen"] else "with no clear rise"
        return f"{_share(sign)} lines {like} are in focus, {rate}"

    def when(self, finding: Finding) -> str:
        since = self._clock(finding["since"])
        until = finding["until"] and self._clock(finding["until"])
        start = f"{since} or earlier" if finding["is_from_start"] else since
        if finding["counted_since"] != finding["since"]:
            start += f" (gradually; counted from {self._clock(finding['counted_since'])})"
        if until == since:
            return f"at {since}"
        return f"from {start} until {until}" if until else f"since {start}"

    def rows(self, finding: Finding) -> list[str]:
        rows = [
            f"{_heading(finding)}{_place(finding)} {self.when(finding)}: {self.summary(finding)}"
        ]
        if finding["who"]:
            has_stopped = finding["detail"]["type"] == "silence"
            rows.append(f"who: {who_text(finding['who'], has_stopped=has_stopped)}")
        for line in finding["before"]:
            shared = f" (also has {values([line['shared']])})" if line["shared"] else ""
            rows.append(f"just before: {self.line(line)}{shared}")
        rows += self._example(finding)
        return rows + [f"with it{_place(it)}: {self.summary(it)}" for it in finding["effects"]]

    def background(self, errors: Background) -> str:
        line, share = errors["example"], errors["share"]
        place = f" in {word(line['service'])}" if line["service"] else ""
        if share and share >= _NOTABLE_SHARE:
            place += f" ({share:.0%} of its requests)"
        parts = [f"{round(errors['count'])}{place}: {self.text(line, 0.5)}"]
        if errors["root_cause"]:
            parts.append(cut(errors["root_cause"], self._width // 2))
        if errors["who"]:
            parts.append(f"who: {who_text(errors['who'])}")
        return "; ".join(parts)

    def _example(self, finding: Finding) -> list[str]:
        detail, example = finding["detail"], finding["example"]
        lead = "last" if detail["type"] == "silence" else "e.g."
        request = f" in request {word(example['request'])}" if example["request"] else ""
        is_told = self.text(example) in self.summary(finding)
        shown = f"at {self._clock(example['time'])}" if is_told else self.line(example)
        rows = [f"{lead} {shown}{request}"]
        if finding["root_cause"]:
            parts = (finding["root_cause"], finding["top_frame"].removeprefix("at "))
            rows.append("exception: " + " at ".join(cut(it, self._width) for it in parts if it))
        if detail["type"] == "flow" and detail["instead"]:
            rows.append(f"next instead: {self._step(detail['instead'])}")
        elif detail["type"] == "flow":
            rows.append("next instead: nothing")
        return rows


def _heading(sign: Sign) -> str:
    detail = sign["detail"]
    if detail["type"] == "errors" and detail["is_warning"]:
        return "warnings"
    if detail["type"] == "number" and detail["unit"] != "ms":
        return "grew"
    return KINDS[detail["type"]].replace("_", " ")


def _place(sign: Sign) -> str:
    return f" in {word(sign['service'])}" if sign["service"] else ""


def _counted(sign: Sign, noun: str) -> str:
    counted = count(sign["count"], sign["is_estimate"])
    return f"{counted} {noun}{'s' * (counted != '1')}"


def _share(sign: Sign) -> str:
    counts = (sign["count"], sign["of"]) if sign["of"] else (sign["count"],)
    return " of ".join(count(each, sign["is_estimate"]) for each in counts)


def _growth(detail: Number) -> str:
    # In "done in 12ms", the word before the number is no name.
    is_named = len(detail["name"]) > 3 or detail["unit"] != "ms"
    text = f"{word(detail['name']) if is_named else 'the duration'} grew"
    if detail["usual"] is None or detail["now"] is None:
        return text
    usual, now = amount(detail["usual"], detail["unit"]), amount(detail["now"], detail["unit"])
    return f"{text} from {usual} to {now}"
