"""What the core found in a window. `rust/core/src/explain/report.rs` writes these.

All text is masked. Times are epoch nanoseconds. Counts stand for all lines, also in a sample.
"""

from typing import Literal, TypedDict


class Quoted(TypedDict):
    time: int
    level: str
    service: str
    text: str
    request: str | None


class NamedText(TypedDict):
    name: str
    value: str


class Errors(TypedDict):
    type: Literal["errors"]
    is_warning: bool
    patterns: int


class NewLines(TypedDict):
    type: Literal["new_lines"]


class Silence(TypedDict):
    type: Literal["silence"]
    scope: Literal["everything", "service", "pattern"]
    values: list[NamedText]
    within: NamedText | None


class Number(TypedDict):
    type: Literal["number"]
    name: str
    unit: Literal["ms", "bytes", ""]
    usual: float | None
    """None, as `now` is, if masking hides the number."""
    now: float | None


class Gap(TypedDict):
    type: Literal["gap"]
    after: Quoted
    usual: float
    now: float


class Flow(TypedDict):
    type: Literal["flow"]
    missing: Quoted
    instead: Quoted | None
    usual_missed: float
    usual_of: float


class Focus(TypedDict):
    type: Literal["focus"]
    has_risen: bool


class Sign(TypedDict):
    """One thing that changed."""

    detail: Errors | NewLines | Silence | Number | Gap | Flow | Focus
    service: str
    since: int
    counted_since: int
    """Later than `since` for what grew gradually."""
    count: float
    expected: float
    """The count that the usual rate would have given."""
    of: float | None
    is_estimate: bool
    example: Quoted


class Who(TypedDict):
    terms: list[list[NamedText]]
    """All terms hold, and of each term one value."""
    alike: list[NamedText]
    matching: tuple[float, float]
    """The affected and all, of those that the terms describe."""
    others: tuple[float, float]
    is_of_requests: bool
    is_estimate: bool


class Earlier(Quoted):
    shared: NamedText | None


class Finding(Sign):
    is_from_start: bool
    until: int | None
    root_cause: str
    top_frame: str
    who: Who | None
    before: list[Earlier]
    effects: list[Sign]
    more_effects: int
    stages: str


class Background(TypedDict):
    count: float
    share: float | None
    """Of the service's requests."""
    example: Quoted
    root_cause: str
    who: Who | None


class Report(TypedDict):
    findings: list[Finding]
    more_findings: int
    background: list[Background]
    background_lines: float
    patterns: int
    services: int
    requests: float
    sampled: float
    """One request in this many was analysed."""
    ungrouped: float | None
    notice: str | None
