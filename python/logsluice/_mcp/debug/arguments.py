"""The arguments of the debug tools, under their DebugTools names."""

from datetime import date as calendar_day
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from logsluice._debug.findings import Json
from logsluice._debug.target import CaptureAction, RequestOrder, SortKey, SqlMode
from logsluice._mcp.toolset import Arguments

_Text = Annotated[str, Field(max_length=4096)]
# The agent reads times and cursors as a Java long.
_MAX_LONG = 2**63 - 1
_Long = Annotated[int, Field(ge=0), AfterValidator(lambda number: min(number, _MAX_LONG))]
# As in DebugTools, the two tools for recent records bring a number into its range.
_RecentSince = Annotated[int, AfterValidator(lambda since: min(max(since, 0), _MAX_LONG))]
_RecentLimit = Annotated[int, AfterValidator(lambda limit: min(max(limit, 1), 200))]

_SINCE = "Only records at or after this time, in epoch milliseconds. Default: 0, for all."
_LOADER = "Identity of a class loader, from find_class_loaders."


def _checked_date(text: str) -> str:
    try:
        return text and calendar_day.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError("write the day as yyyy-MM-dd, such as 2027-03-09") from None


class InProject(Arguments):
    model_config = ConfigDict(alias_generator=to_camel)

    project_path: _Text | None = Field(
        None, description="Project folder. It narrows SQL history files. Default: none."
    )


class OnConnection(InProject):
    connection_id: _Text | None = Field(
        None,
        description="Id from list_debug_tools_connections. Default: the only active connection.",
    )

    needs: ClassVar[dict[str, tuple[str, ...]]] = {}
    """The arguments that each action requires."""

    @model_validator(mode="after")
    def _action_has_its_arguments(self) -> Self:
        given = self.agent_request()
        action = given.get("action", "")
        if missing := [name for name in self.needs.get(action, ()) if name not in given]:
            raise ValueError(f"{action} needs {', '.join(missing)}.")
        return self

    def agent_request(self) -> Json:
        fields = self.model_dump(by_alias=True, exclude={"project_path", "connection_id"})
        return {name: value for name, value in fields.items() if value not in {None, ""}}


class _Recent(OnConnection):
    since: _RecentSince = Field(0, description=_SINCE)
    keyword: _Text | None = Field(
        None, description="Only records whose text contains this, case-sensitive. Default: all."
    )
    invocation_id: _Text | None = Field(
        None,
        description="Only the records of this invocation, as named in an earlier record. With "
        "OpenTelemetry it is the trace id. Default: all.",
    )


class ReadLogs(_Recent):
    limit: _RecentLimit = Field(
        100, description="How many of the newest matches to return, 1 to 200. Default: 100."
    )
    level: _Text | None = Field(
        None,
        description="Only this exact level, such as ERROR, WARN or INFO, in any letter case. "
        "Default: all levels.",
    )


class ReadSql(_Recent):
    limit: _RecentLimit = Field(
        50, description="How many of the newest matches to return, 1 to 200. Default: 50."
    )


class LogCapture(OnConnection):
    action: CaptureAction = Field(
        "STATUS", description="STATUS lists captures; START and STOP switch one. Default: STATUS."
    )
    class_loader_identity: _Text | None = Field(
        None, description=f"{_LOADER} START and STOP need it on a DebugTools agent. Default: none."
    )
    framework: Literal["LOGBACK", "LOG4J2"] | None = Field(
        None,
        description="The application's logging framework. START and STOP need it on a DebugTools "
        "agent. Default: none.",
    )


class SqlCapture(OnConnection):
    needs = {"SET_MODE": ("mode",)}  # noqa: RUF012

    action: Literal["GET_MODE", "SET_MODE"] = Field(
        "GET_MODE", description="Whether to read the mode or change it. Default: GET_MODE."
    )
    mode: SqlMode | None = Field(
        None,
        description="Needed for SET_MODE. Pretty is indented, Compress is one line, and No "
        "records nothing. Default: none.",
    )


class AggregateSql(OnConnection):
    since: _Long = Field(0, description=_SINCE)
    limit: int = Field(20, ge=1, le=100, description="Most groups to return. Default: 20.")
    sort_by: SortKey = Field(
        "TOTAL", description="Rank by total time, longest time or count. Default: TOTAL."
    )
    history_id: _Text | None = Field(
        None,
        description="A file from read_sql_history to group, in place of a connection's "
        "statements. Default: none.",
    )


class ReadRequests(OnConnection):
    connection_id: _Text | None = Field(
        None, description="Id of the service whose requests to list. Default: every service."
    )
    invocation_id: _Text | None = Field(
        None,
        description="Id of the request whose timeline to show, from the list or from a record. "
        "The filters then do not apply. Default: list requests.",
    )
    failed_only: bool = Field(
        False, description="List only requests with an error or a 5xx status. Default: false."
    )
    min_duration_millis: _Long = Field(
        0, description="List only requests that took at least this long. Default: 0."
    )
    route: _Text | None = Field(
        None,
        description="List only requests whose route, path or job name contains this, in any "
        "letter case, such as /orders or POST /orders. Default: all.",
    )
    since: _Long = Field(0, description=_SINCE)
    sort_by: RequestOrder = Field(
        "TIME",
        description="List the newest first, the slowest, or those with the most statements. "
        "Default: TIME.",
    )
    offset: int = Field(
        0, ge=0, le=2**31 - 1, description="Requests or timeline entries to skip. Default: 0."
    )
    limit: int | None = Field(
        None,
        ge=1,
        le=200,
        description="Most requests or timeline entries to return. Default: 20 requests, or 100 "
        "entries.",
    )


class ReadHistory(OnConnection):
    project_path: _Text | None = Field(
        None, description="Folder of the project whose files to list. Default: every project."
    )
    connection_id: _Text | None = Field(
        None, description="An OpenTelemetry connection whose files to list. Default: all files."
    )
    history_id: _Text | None = Field(
        None, description="Id of the file to read, from the list. Default: list the files."
    )
    include_legacy: bool = Field(
        False, description="Also list files in the two older layouts. Default: false."
    )
    application_name: _Text | None = Field(
        None, description="List only this application's files. Default: all applications."
    )
    date: Annotated[str, AfterValidator(_checked_date)] | None = Field(
        None, description="List only this day's files, as yyyy-MM-dd. Default: all days."
    )
    offset: int = Field(
        0,
        ge=0,
        le=2**31 - 1,
        description="Entries to skip in the list, or bytes to skip in a file. Default: 0.",
    )
    limit: int = Field(50, ge=1, le=200, description="Most files to list. Default: 50.")
    max_bytes: int = Field(
        16_384, ge=1, le=65_536, description="Most bytes to read from the file. Default: 16384."
    )


class FindClassLoaders(OnConnection):
    class_name: _Text | None = Field(
        None, description="Fully qualified name of a class to try in each loader. Default: none."
    )
    offset: int = Field(0, ge=0, le=100_000, description="Loaders to skip. Default: 0.")
    limit: int = Field(50, ge=1, le=200, description="Most loaders to return. Default: 50.")


class _OnInstance(OnConnection):
    agent_instance_id: _Text = Field(
        min_length=1, description="Id of the current run of the JVM, from get_agent_capabilities."
    )
    class_name: _Text | None = Field(
        None, description="Fully qualified name of a loaded class. Needed for START. Default: none."
    )
    class_loader_identity: _Text | None = Field(
        None,
        description=f"{_LOADER} It must be the one that defined the class. Needed for START. "
        "Default: none.",
    )


class AsyncContext(_OnInstance):
    needs = {"START": ("className", "classLoaderIdentity"), "STOP": ("contextId",)}  # noqa: RUF012

    action: Literal["LIST", "START", "STOP"] = Field(
        "LIST", description="Whether to list the contexts, start one or stop one. Default: LIST."
    )
    context_id: _Text | None = Field(
        None, description="Id that START returned. Needed for STOP. Default: none."
    )


class MethodWatch(_OnInstance):
    needs = {  # noqa: RUF012
        "START": ("classLoaderIdentity", "className", "methodName", "descriptor"),
        **dict.fromkeys(("READ", "STOP", "RELEASE"), ("watchId",)),
    }

    action: Literal["LIST", "START", "READ", "STOP", "RELEASE"] = Field(
        "LIST", description="STOP keeps a watch's events and RELEASE discards them. Default: LIST."
    )
    watch_id: _Text | None = Field(
        None,
        description="Id that START returned. Needed for READ, STOP and RELEASE. Default: none.",
    )
    method_name: _Text | None = Field(
        None, description="A method that the class declares. Needed for START. Default: none."
    )
    descriptor: _Text | None = Field(
        None,
        description="The method's JVM descriptor, such as (JLjava/lang/String;)Z. Needed for "
        "START. Default: none.",
    )
    max_calls: int = Field(
        20, ge=1, le=100, description="Calls after which the watch ends. Default: 20."
    )
    duration_millis: int = Field(
        30_000,
        ge=100,
        le=300_000,
        description="Milliseconds after which the watch ends. Default: 30000.",
    )
    after_cursor: _Long = Field(
        0, description="For READ: the nextCursor of the previous READ. Default: 0, for all events."
    )
    limit: int = Field(50, ge=1, le=100, description="For READ: most events. Default: 50.")
