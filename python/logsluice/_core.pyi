"""The Rust extension. Calls that touch many lines release the GIL."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

VERSION: str
MASK: str
KEPT: str
"""What stands in a secret's place."""

_Entry = tuple[int, dict[str, str], str, dict[str, str]]

class Batch:
    """Log entries that stay in Rust. Immutable."""

    def __init__(self, entries: Sequence[_Entry] = ...) -> None: ...
    def __len__(self) -> int: ...
    def entries(self) -> list[_Entry]:
        """Each entry as (epoch ns, labels, line, metadata). Makes Python objects: not for bulk."""
    @property
    def first_time(self) -> int | None: ...
    @property
    def last_time(self) -> int | None: ...
    @property
    def line_bytes(self) -> int: ...
    def time_at(self, index: int) -> int: ...
    def count_within(self, start: int, end: int) -> int: ...
    def part(self, start: int, stop: int) -> Batch:
        """The entries at these positions, as in a slice."""
    def as_written(self) -> Batch:
        """The same entries, with those of one stream and timestamp in the source's order."""
    def label_values(self, names: Sequence[str]) -> list[list[str]]:
        """Each combination of values that the entries have for these labels, in no order."""
    def as_it_stands(self) -> Batch:
        """The same entries, as if the source had given them in this order."""
    def keeps_streams(self, label: str | None) -> bool:
        """Whether dividing by this label (None for the line) would leave each stream whole."""
    def divider(self) -> tuple[str | None, str] | None:
        """A label (None for the line) and a text that it contains in some entries only."""
    @staticmethod
    def merge(batches: Sequence[Batch], start: int, end: int, *, as_written: bool = False) -> Batch:
        """The entries in [start, end), ordered by time and then by content, or as written."""

def parse_streams(body: bytes, *, newest_first: bool = False) -> tuple[Batch, list[str]]:
    """The entries of a Loki reply, ordered as by `Batch.merge`, and its warnings."""

def tune_allocator() -> None:
    """Changes the whole process, so our own commands call it and the Python API never does."""

def release_memory() -> None:
    """Gives the system back what the allocator holds unused."""

def gunzip(body: bytes, limit: int) -> bytes:
    """Stops one byte past `limit`."""

class Position:
    """How far an export has come: every entry before `time`, and `skip` of those on it."""

    time: int
    skip: int
    lines: int
    bytes: int
    """Before compression."""
    first: int | None
    last: int | None

class Checkpoint:
    """What an export has safely on disk. Text that is no checkpoint raises ValueError."""

    position: Position
    size: int
    is_closed: bool
    def __init__(self, json: str) -> None: ...
    def to_json(self) -> str: ...
    def reopened(self) -> Checkpoint:
        """The end of the last full block, which is all that is sure while the output grows."""

def escape_controls(text: str) -> str:
    """With JSON's escapes for all that a terminal would obey, but for tabs and line feeds."""

_Print = tuple[str, int, int, int, int, tuple[int, int] | None]

class Trail:
    """Keeps to the files that it has read, under their first names, however they are rotated."""

    def __init__(self, engine: Engine, prints: Sequence[_Print]) -> None:
        """`engine` is from `open_files`, and `prints` from the trail that this one goes on with."""
    def engine(self) -> Engine: ...
    def prints(self, start: int, end: int) -> list[_Print]:
        """Name, size, two checksums, first time and span of each file with lines in the window."""

class CsvFormat:
    def __init__(self, formats: Formats, timezone: str) -> None: ...

class ExportWriter:
    """Locks and writes one output; `None` is standard output. Checkpoints are JSON."""

    def __init__(
        self, path: Path | None, format: str | Template | CsvFormat, start: int, *, is_new: bool
    ) -> None: ...
    def restore(self, checkpoint: str) -> bool:
        """Goes on from an earlier run. False when the output is not what that run left."""
    def write(self, batch: Batch, end: int, most_lines: int, most_bytes: int) -> tuple[bool, int]:
        """Writes the entries from the position up to `end`, until a total is reached.

        Returns whether all were written, and how many of an earlier run's may now be there twice.
        """
    def notice(self) -> str | None:
        """A sentence for the user, if a pattern of the format file had to be given up."""
    def checkpoint(self) -> str:
        """Makes the full blocks durable."""
    def close(self) -> str:
        """Writes the unfinished block too. After a failure, removes what that left instead."""
    def release(self) -> None:
        """Gives up the lock. Every later call fails."""

_Window = tuple[int, int]

def bucket_edges(start: int, end: int, step: int) -> list[int]:
    """The ends of a window, and the multiples of `step` between them."""

class EngineCall:
    """What one request to an `Engine` shares with the code that waits for it."""

    def cancel(self) -> None:
        """Makes the request fail soon with `OPERATION_CANCELLED`."""
    @property
    def caveats(self) -> list[tuple[str, str, int | None, _Window | None, str]]:
        """What was not read, or assumed, as (kind, file, lines, window, detail)."""

class Engine:
    """LogQL over a `Store` or over files. A window is (start, end) in epoch ns, without `end`."""

    def reading(self, formats: Formats) -> Engine:
        """The same entries, with queries that know the level which a reply shows, and take `{}`."""
    def label_names(self, call: EngineCall, window: _Window) -> list[str]: ...
    def label_values(self, call: EngineCall, name: str, window: _Window) -> list[str]: ...
    def series(self, call: EngineCall, selector: str, window: _Window) -> list[dict[str, str]]: ...
    def count(
        self, call: EngineCall, query: str, window: _Window, by: Sequence[str], step: int | None
    ) -> list[dict[tuple[str, ...], int]]:
        """Lines by label values, for each part of the window between multiples of `step`."""
    def metrics(
        self, call: EngineCall, query: str, window: _Window, step: int
    ) -> list[tuple[dict[str, str], list[tuple[int, float]]]]:
        """Evaluates at the window's start and every `step`, up to and including its end."""
    def page(
        self,
        call: EngineCall,
        query: str,
        window: _Window,
        *,
        limit: int,
        newest: bool,
        skip: int = 0,
    ) -> Batch:
        """The oldest or newest `limit` entries after `skip` at that end, in time order."""
    def slice(self, call: EngineCall, query: str, window: _Window) -> tuple[Batch, int]:
        """Every entry from the window's start up to the returned time, in bounded memory."""
    def extent(self, call: EngineCall) -> _Window | None: ...

class Store:
    """Entries in memory."""

    def add(self, batch: Batch) -> None: ...
    def add_sample(self, now: int) -> None:
        """Adds the logs of the sample shop, for the hours up to `now`."""
    def engine(self) -> Engine:
        """An engine over this store, which also sees what is added later."""

def open_files(
    patterns: Sequence[Path],
    labels: dict[str, str],
    zone: str | None,
    time_format: str | None,
    *,
    spools: Sequence[Spool] = ...,
) -> Engine:
    """An engine over the files that the absolute `patterns` name at the time of each request."""

def list_files(call: EngineCall, patterns: Sequence[Path]) -> list[str]:
    """The regular files that the absolute `patterns` name now, perhaps with repeats."""

def is_pattern(path: str | Path) -> bool:
    """Whether it is a glob, which may stand for other names than its own."""

def unrotated(path: str) -> str:
    """The log of which rotation gives such a name: `app.log` for `app.log.2.gz`, and for itself."""

def packing_of(head: bytes) -> Literal["compressed", "zip", "parquet"] | None: ...

class Unpacked:
    """The bytes that were packed into a file. Damage raises OSError."""

    def __init__(self, path: str) -> None: ...
    def read(self, start: int, length: int) -> bytes: ...

class Spool:
    """A temporary file with no name, which goes with the last object that uses it."""

    def __init__(self, name: str) -> None:
        """`name` is for messages."""
    def append(self, text: bytes) -> None: ...
    def truncate(self, size: int) -> None: ...
    def date(self, moment: int) -> None:
        """Sets the modification time, by which lines with no time, year or date are placed."""

class KubectlOutput:
    """Separates the log lines of `kubectl logs` from the errors that it prints among them."""

    def __init__(self, *, has_several: bool = False) -> None:
        """With `has_several` commands, a line that an earlier one printed is left out."""
    def push(self, text: bytes) -> bytes: ...
    def end(self) -> bytes:
        """The rest of a command's lines. The next command may follow."""
    def take_complaints(self) -> list[str]: ...

class Feed:
    """Reads text that is still being written as a file is read, and runs a query on it."""

    def __init__(
        self,
        labels: dict[str, str],
        zone: str | None,
        time_format: str | None,
        query: str,
        formats: Formats,
    ) -> None: ...
    def resume(self, head: bytes, above: bytes, unread: tuple[int, int, int]) -> None:
        """Begins after the bytes `above`. Unless those open the file, `head` does."""
    def push(self, text: bytes) -> None:
        """Adds UTF-8, or UTF-16 after a byte order mark. It may end inside a line."""
    def end(self) -> None:
        """For when the rest of a half-written line will never come."""
    def take(self, call: EngineCall, now: int, start: int, flush: bool) -> Batch:
        """The new matches from `start` on. The last entry may grow, so it needs `flush`."""
    @property
    def held(self) -> Literal["line", "trace"] | None:
        """What the last entry looks like, if it waits for `flush`."""
    @property
    def has_times(self) -> bool:
        """False while lines are given `now`, for lack of a time of their own."""
    @property
    def has_unfinished(self) -> bool:
        """Whether the text ends in a line with no ending, which was not given out."""
    def accept_unfinished(self) -> None:
        """Lets `take` give that line. If it grows after all, it is given again, whole."""
    @property
    def unread(self) -> tuple[int, int, int]:
        """The last lines and bytes that were not given out, and what was of half a line."""

class Seen:
    """Which entries were delivered, where the same ones are read in several passes."""

    def __init__(self, saved: bytes | None = None) -> None: ...
    def __len__(self) -> int: ...
    def begin_pass(self) -> None: ...
    def keep_new(self, batch: Batch, *, by_time: bool = True) -> Batch:
        """Of equal entries, those beyond the most that any earlier pass had."""
    def counts(self, edges: Sequence[int]) -> list[int]:
        """How many entries were delivered between each edge and the next."""
    def forget_before(self, moment: int, *, keep_this_pass: bool = False) -> None: ...
    def save(self) -> bytes:
        """Only this version of the extension can read it."""

def end_of_open_trace(batch: Batch, formats: Formats) -> int:
    """The position after the last line of a stack trace that may go on, or 0 if none may."""

def render_running(
    batch: Batch, *, formats: Formats, masker: Masker | None, timezone: str, raw: bool
) -> str:
    """The rows of `render_page`, with no budget and no legend."""

class Pattern:
    """A regular expression in Java's dialect. A bad one raises INVALID_ARGUMENT."""

    @staticmethod
    def line(java: str) -> Pattern:
        """One to search for in a line. It needs a group named `message`."""
    @staticmethod
    def frame(java: str) -> Pattern:
        """One that must match a whole entry."""

class Formats:
    """How to read a connection's lines. `profiles` hold the JSON of `jsonFormats` entries."""

    def __init__(
        self,
        service_labels: Sequence[str],
        profiles: Sequence[str] = ...,
        patterns: Sequence[tuple[str, Pattern]] = ...,
        frame_pattern: Pattern | None = None,
    ) -> None: ...

class Template:
    """An export template. A bad one raises INVALID_ARGUMENT."""

    def __init__(self, text: str, formats: Formats, timezone: str) -> None: ...
    def render(self, batch: Batch) -> list[str]:
        """The text of each entry. Makes Python objects: not for bulk."""

class RenderedPage:
    @property
    def text(self) -> str:
        """Lines that end in line feeds. None begins with `#` or `cursor=`."""
    @property
    def shown(self) -> int:
        """How many entries the text stands for; 0 if not even one fits."""
    @property
    def masked(self) -> int: ...

def logql_tokens(text: str) -> list[tuple[str, str]]:
    """All of the text in pieces, each after its kind: gap, word, quantity, string or symbol."""

def shorten(text: str, most_bytes: int) -> str:
    """Cuts a message so that its reason and its address stay."""

def visible(text: str) -> str:
    """The text on one line, with escapes for what cannot be seen."""

def quote(text: str) -> str:
    """A LogQL string in double quotes, on one line and with every character visible."""

def read_line(line: str, formats: Formats) -> dict[str, str | dict[str, str]]:
    """The level, service, logger, trace id, message, stack and other fields of one line."""

def label_name(key: str) -> str:
    """The label that Loki makes of a key, such as `order_id` of `order.id`."""

def open_telemetry_level(number: int) -> str | None:
    """The level that a severity number stands for."""

def own_frame(stack: str) -> str:
    """The frame of the application's own code that is nearest to the failure, or nothing."""

def is_application(function: str, file: str) -> bool:
    """Whether neither is that of a well-known library."""

def fold_stack(text: str) -> tuple[str, str]:
    """A stack trace with only its telling frames, and its root cause. Mask the text first."""

def render_page(
    batch: Batch,
    *,
    formats: Formats,
    masker: Masker | None,
    timezone: str,
    budget: int,
    raw: bool,
    keep_newest: bool,
    mark: int | None = None,
    fine_times: bool = False,
) -> RenderedPage:
    """The newest or oldest entries that fit `budget` bytes, with `>>>` before entry `mark`."""

def json_lines(batch: Batch, formats: Formats, masker: Masker | None, timezone: str) -> bytes:
    """Each entry as a line of JSON, read and masked as for a page."""

class Masker:
    """Replaces secrets with `[masked]`.

    `patterns` are regular expressions added to the built-in rules. One with groups hides its
    first group that matched; one without hides its whole match.
    """

    def __init__(self, patterns: Sequence[str] = ...) -> None: ...
    def mask(self, text: str) -> tuple[str, int]:
        """The masked text, and how many secrets it held. Masking it again changes nothing."""
    def mask_value(self, name: str, value: str) -> tuple[str, int]:
        """Like `mask`, for a label or field whose name may be all that marks it as a secret."""
    def spans(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each part that `mask` hides, in order."""
    @staticmethod
    def is_secret_name(name: str) -> bool:
        """Whether a field of this name holds secrets, at least where its value looks like one."""
    def mask_derived(self, batch: Batch) -> Batch:
        """Hides what a query's stages took from secrets. Labels named `KEPT…` tell that, and go."""
    def times_of_doubt(self, batch: Batch) -> _Window | None:
        """The times in which an end marker would show a line to be a private key's last one."""
    @staticmethod
    def mask_before_markers(batch: Batch, markers: Batch | None) -> Batch:
        """Hides the last lines of the keys that end at `markers`, or else all that may be one."""
    @property
    def ran_out_of_time(self) -> bool:
        """Whether some text has been hidden whole because `patterns` took too long on it."""

def group_lines(lines: Sequence[str]) -> list[int]:
    """The pattern of each log message, numbered from zero in order of first appearance.

    Messages written by the same statement get the same number, whatever values they hold:

    >>> group_lines(["took 5 ms", "disk full", "took 1.2 s"])
    [0, 1, 0]
    """

class PatternTally:
    """How often a pattern occurs in one window. An event is a line with its stack trace."""

    seen: int
    """Events that were read. With none, `first` and `last` mean nothing."""
    count: float
    """Events that those stand for."""
    variance: float
    """Of `count`: zero for an exact one, and infinite where nothing is known."""
    first: int
    last: int

class LogPattern:
    """Its texts come from one event, and are masked and cut."""

    index: int
    severity: str | None
    """TRACE, DEBUG, INFO, WARN, ERROR or FATAL. A trace without a level is an ERROR."""
    level: str
    service: str
    message: str
    exception: str
    root_cause: str
    top_frame: str
    masked: int
    current: PatternTally
    baseline: PatternTally
    trend: list[float]
    """`current.count` by equal parts of the window."""

class Sorter:
    """Sorts lines as a server's line filters would. All but `labels` are RE2 expressions."""

    def __init__(
        self, looks: Sequence[str], later: Sequence[str], alarms: str, labels: Sequence[str]
    ) -> None:
        """An entry that has a `later` look goes with the one before it in its stream."""
    def sort(self, batch: Batch) -> list[tuple[int | None, bool, list[str], Batch, int]]:
        """By first look, alarm and values of the labels: the entries, and their events."""

class Explainer:
    """Takes the lines of a window and its baseline, in bounded memory, and explains them once."""

    def __init__(
        self,
        formats: Formats,
        masker: Masker | None,
        focus: str | None = None,
        most_lines: int | None = None,
        draws: bool = False,
    ) -> None:
        """`focus` is a LogQL pipeline. Past `most_lines`, a sample of the requests is kept.

        With `draws`, the report has a picture.
        """

    def add(self, batch: Batch, is_baseline: bool) -> None: ...
    def add_sample(
        self,
        batch: Batch,
        is_baseline: bool,
        weight: float,
        placing: tuple[int, int, list[tuple[int, int, float]]] | None = None,
    ) -> None:
        """Adds lines that each stand for `weight`. A pattern's must be sampled evenly in time, or
        have a `placing`: when they were taken, and the times that they stand for, with shares."""

    def end_run(self) -> None:
        """Tells that the next batch does not continue the last one."""

    def explain(
        self,
        window: list[tuple[int, int]],
        baseline: list[tuple[int, int]],
        has_fields: bool = False,
    ) -> bytes:
        """Takes the stretches that were read, and returns `findings.Report` as JSON.

        With `has_fields`, check queries may filter by a line's fields with no parser.
        """

def explain_run(
    engine: Engine, call: EngineCall, selector: str, baseline: Engine | None, masker: Masker | None
) -> bytes | None:
    """`runs.Report` as JSON, or None unless the selected files are the logs of runs."""

class PatternCounter:
    """Counts the patterns of a window, and of a baseline to compare with, in bounded memory."""

    def __init__(self, formats: Formats, masker: Masker | None, start: int, end: int) -> None: ...
    def add(self, batch: Batch, is_baseline: bool) -> None:
        """Adds entries, oldest first. A trace may go on in the next batch."""
    def end_run(self) -> None:
        """Tells that the next batch does not continue the last one."""
    def add_sample(
        self,
        batch: Batch,
        is_baseline: bool,
        weight: float,
        variance: float,
        spread: tuple[Sequence[float], int, int] | None = None,
    ) -> None:
        """Counts each event `weight` times. `spread` has the shares of the window's tenths, a time
        that the first event is not after, and one that the last is not before."""
    def looks(self) -> list[tuple[list[str], list[str]]]:
        """For each pattern, the fixed texts of its first entries, and expressions for the later."""
    def patterns(self) -> list[LogPattern]: ...
    def line_filter(self, index: int) -> tuple[str, bool]:
        """Stages that fetch one of the last `patterns()`, and whether they fetch others too."""
    def variants(
        self, index: int, formats: Formats, masker: Masker | None
    ) -> list[tuple[str, int]]:
        """The texts of all of a pattern's events and their numbers; none if there are many."""
    def ungrouped(self) -> tuple[float, float] | None:
        """If patterns were dropped for room: their events in the window, and the errors in them."""
    def notice(self) -> str | None:
        """What to say if a pattern of the format file had to be given up."""

class LogField:
    stage: str
    """What to put after the selector. Empty for a label or structured metadata."""
    is_metadata: bool
    label: str
    kind: str
    """Empty if every value is."""
    lines: int
    distinct: int
    examples: list[str]
    masked: int
    services: list[str]

def find_fields(
    batches: Sequence[Batch], formats: Formats, masker: Masker | None
) -> tuple[list[LogField], int]:
    """The fields in order of first appearance, and how many values were passed over."""

class JourneyId:
    name: str
    value: str
    parent: int | None
    """The index of the id that found the line on which this one was first seen."""
    service: str
    """The service that wrote that line."""
    outcome: Literal["followed", "shared", "sibling", "homonym", "untried"]
    count: int
    """The lines that it added or, for a homonym, has. If shared, the `counted` on its lines."""
    counted: str
    """The name of other ids, such as `request`. Empty for lines."""
    is_loose_end: bool
    """It names a message or a job that only one line speaks of."""

class JourneyStep:
    time: int
    is_whole_second: bool
    guess: str | None
    """What a line with no id shares with the journey besides its time: `path` or `text`."""
    level: str
    service: str
    stream: str
    message: str
    fields: list[str]
    root_cause: str
    ids: list[int]
    """Indexes in `Journey.ids()`. Empty for a line that only stands beside the journey."""
    pattern: int
    masked: int

class Journey:
    """The lines that hold an id, and those that hold the other rare ids on them."""

    def __init__(
        self, name: str, id: str, formats: Formats, masker: Masker | None, *, is_parsed: bool
    ) -> None:
        """`name` may be empty. `is_parsed` says that the query adds labels to the stream's."""
    def __len__(self) -> int: ...
    def spans(self, pause: int, most: int) -> list[tuple[int, int]]:
        """When its lines are, in `most` stretches or fewer that are over `pause` apart."""
    def reopen(self) -> bool:
        """Makes leads again of the messages and jobs that led nowhere, if there are any."""
    @property
    def labels(self) -> list[str]:
        """The labels and structured metadata that have held ids."""
    def learn_labels(self, batch: Batch) -> None: ...
    def leads(self, most: int) -> list[str]:
        """The ids to search for now."""
    def follow(self, batches: Sequence[Batch], *, is_cut: bool = False) -> bool:
        """Takes what the search found. False if it was cut, and is worth repeating without the
        leads that turned out to be shared."""
    def scenes(self) -> list[tuple[int, int, dict[str, set[str]]]]:
        """The windows and labels in which to look for neighbours, the likeliest first."""
    def clues(self, start: int, end: int) -> tuple[int, int, list[str]] | None:
        """For a scene: when to look for lines without its ids, and texts that they would hold."""
    def add_guesses(self, batch: Batch, start: int, end: int) -> None: ...
    def add_neighbours(self, batch: Batch) -> None: ...
    def ids(self) -> list[JourneyId]:
        """Masked. The first is the one that was asked for."""
    def steps(self, timezone: str) -> list[JourneyStep]:
        """Masked, oldest first."""
