"""The arguments of the gauge tools."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field

from logsluice._gauge.client.target import Target
from logsluice._gauge.protocol.results import MAX_RESULT_CHARACTERS
from logsluice._gauge.traces.evaluate import Criteria
from logsluice._gauge.wire import TooDeepError, loads
from logsluice._mcp.toolset import Arguments


def _decoded(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    try:
        return loads(given)
    except TooDeepError:
        raise
    except ValueError:
        raise ValueError('give JSON, such as ["a"] for a list or {} for an object') from None


_T = TypeVar("_T")
# Some clients send an object or a list as a string of JSON.
_MaybeEncoded = Annotated[_T, BeforeValidator(_decoded)]
_SessionId = Annotated[str, Field(description="The session_id from gauge_connect.")]


class _OriginalArguments(Arguments):
    """MCP Gauge ignores unknown names. The tools that it never had refuse them."""

    model_config = ConfigDict(extra="ignore")


class _Server(Arguments):
    server_command: str | None = Field(
        None, description="Program that starts a stdio server. Omit with server_url."
    )
    server_args: _MaybeEncoded[list[str] | None] = Field(
        None, description="The program's arguments. Default: none."
    )
    server_url: str | None = Field(
        None, description="URL of an HTTP server. Omit with server_command."
    )
    transport_type: Literal["stdio", "sse", "streamable_http"] | None = Field(
        None, description="Default: streamable_http with server_url, else stdio."
    )
    headers: _MaybeEncoded[dict[str, str] | None] = Field(
        None, description="HTTP headers, which are never stored. Default: none."
    )

    def target(self) -> Target:
        return Target.choose(
            command=self.server_command,
            arguments=self.server_args or (),
            url=self.server_url,
            transport=self.transport_type,
            headers=self.headers,
        )


class Lint(_Server):
    model_config = _OriginalArguments.model_config

    ignore: _MaybeEncoded[list[str]] = Field(
        [], description="Rules to skip, each as RULE or RULE:TOOL."
    )


class Connect(_Server):
    model_config = _OriginalArguments.model_config

    scenario_id: str | None = Field(None, description="A label for the trace. Default: none.")


class ProxyCall(_OriginalArguments):
    session_id: _SessionId
    tool_name: str = Field(description="The server's tool to call.")
    arguments: _MaybeEncoded[dict[str, Any]] = Field(
        description="The tool's arguments, passed on unchecked."
    )
    method: Literal["tools/call", "prompts/get", "resources/read"] = Field(
        "tools/call", description="For the other two, tool_name is a prompt's name or a URI."
    )


class Disconnect(_OriginalArguments):
    session_id: _SessionId
    task_success: bool | None = Field(
        None, description="Whether the task was achieved. Default: unstated."
    )


class Evaluate(_OriginalArguments):
    session_id: str = Field(description="The id of an ended session or trace.")
    success_criteria: _MaybeEncoded[Criteria] = Field(description="What the trace must satisfy.")
    task_success: bool | None = Field(
        None, description="Whether the task was achieved. Default: as given at disconnect."
    )


class Compare(_OriginalArguments):
    baseline_trace_id: str = Field(description="The trace from before the change.")
    current_trace_id: str = Field(description="The trace from after the change.")


class Report(_OriginalArguments):
    trace_ids: _MaybeEncoded[list[str]] = Field(description="The ids of ended traces.")


class Traces(Arguments):
    trace_id: str | None = Field(None, description="The trace to show. Omit to list traces.")
    scenario_id: str | None = Field(None, description="List only this label. Default: all.")
    offset: int = Field(0, ge=0, le=10**9, description="Traces or calls to skip.")
    limit: int = Field(20, ge=1, le=1000, description="Most traces or calls to give.")
    result_chars: int = Field(
        300, ge=0, le=MAX_RESULT_CHARACTERS, description="Characters to give of each result."
    )


class Replay(_Server):
    trace_id: str = Field(description="The ended trace to repeat.")
    allow_tools: _MaybeEncoded[list[str]] = Field(
        [], description='Tools to repeat although not marked read-only; ["*"] allows all.'
    )
    ignore_fields: _MaybeEncoded[list[str]] = Field(
        [],
        description="Fields that may differ, also inside JSON text: a name such as created_at, or "
        "a path such as items[].id. TOOL: in front limits one to that tool.",
    )
    ignore_results: bool = Field(
        False, description="Compare only success and failure, for results that vary."
    )
