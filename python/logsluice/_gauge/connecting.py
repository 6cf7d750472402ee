"""Connects to a server, and words its failures without its secrets."""

from logsluice._gauge.client.declaration import Answerer, Declaration, no_answer
from logsluice._gauge.client.failure import Kind, RequestError
from logsluice._gauge.client.mcp_client import McpClient
from logsluice._gauge.client.target import Target
from logsluice._gauge.errors import GaugeError
from logsluice._gauge.masking import Secrets
from logsluice._gauge.settings import Settings
from logsluice._gauge.wire import Json

_SHOWN_CHARACTERS = 2_000


def describe_failure(error: RequestError, secrets: Secrets) -> Json:
    details = {
        "kind": error.kind.value,
        "message": secrets.text(error.message)[:_SHOWN_CHARACTERS],
        "rpc_code": error.rpc_code,
        "exit_code": error.exit_code,
        "stderr": secrets.text(error.stderr).strip()[-_SHOWN_CHARACTERS:] or None,
    }
    return {key: value for key, value in details.items() if value is not None}


async def connect(
    target: Target,
    settings: Settings,
    declared: Declaration | None = None,
    answer: Answerer = no_answer,
) -> McpClient:
    client = McpClient(target, declared, answer)
    try:
        await client.open(settings.connect_seconds)
    except BaseException as error:
        await client.close()
        if not isinstance(error, RequestError):
            raise
        failure = describe_failure(error, Secrets(target))
        advice = "Check that the server starts and speaks MCP over this transport."
        if error.kind is Kind.TIMEOUT:
            advice += " MCP_GAUGE_TIMEOUT sets the limit."
        raise server_error("connection_failed", advice, failure) from None
    return client


def server_error(code: str, advice: str, failure: Json, **details: Json) -> GaugeError:
    ending = f" Its stderr ends:\n{failure['stderr']}" if "stderr" in failure else ""
    brief = {key: value for key, value in failure.items() if key not in ("message", "stderr")}
    return GaugeError(code, failure["message"] + ending, advice, failure=brief, **details)
