"""The protocol's methods that Gauge records, and how their messages name things."""

from typing import NamedTuple

from logsluice._gauge.wire import Json

TOOL_CALL = "tools/call"
PROMPT_GET = "prompts/get"
RESOURCE_READ = "resources/read"

NAME_KEYS = {TOOL_CALL: "name", PROMPT_GET: "name", RESOURCE_READ: "uri"}
"""The methods that a trace records as calls, each with the parameter that names its subject."""

METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602


class Listing(NamedTuple):
    method: str
    key: str
    """Where a page holds its entries."""
    identity: str
    """The key that tells one entry from another."""
    capability: str
    noun: str


TOOLS = Listing("tools/list", "tools", "name", "tools", "tool")
PROMPTS = Listing("prompts/list", "prompts", "name", "prompts", "prompt")
RESOURCES = Listing("resources/list", "resources", "uri", "resources", "resource")
TEMPLATES = Listing(
    "resources/templates/list", "resourceTemplates", "uriTemplate", "resources", "resource template"
)
LISTINGS = {listing.method: listing for listing in (TOOLS, PROMPTS, RESOURCES, TEMPLATES)}


def call_params(method: str, name: str, arguments: Json) -> Json:
    return {"uri": name} if method == RESOURCE_READ else {"name": name, "arguments": arguments}


def needs_input(result: Json) -> bool:
    """Whether the server wants the request again, with answers to its `inputRequests`."""
    return result.get("resultType") == "input_required"


def without_meta(params: Json) -> Json:
    """`_meta` holds tokens and stamps that differ in every run."""
    return {key: value for key, value in params.items() if key != "_meta"}
