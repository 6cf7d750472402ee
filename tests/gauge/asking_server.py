"""A server of the Python SDK whose one tool first answers with `input_required`."""

import asyncio

from mcp import stdio_server, types
from mcp.server import Server


async def listing(_context, _params):
    hints = types.ToolAnnotations(read_only_hint=True)
    tool = types.Tool(name="greet", input_schema={"type": "object"}, annotations=hints)
    return types.ListToolsResult(tools=[tool])


async def calling(_context, params):
    if params.request_state == "asked":
        name = params.input_responses["who"].content["name"]
        return types.CallToolResult(content=[types.TextContent(text=f"Hello, {name}")])
    schema = {"type": "object", "properties": {"name": {"type": "string"}}}
    form = types.ElicitRequestFormParams(message="Who is it?", requested_schema=schema)
    asked = {"who": types.ElicitRequest(params=form)}
    return types.InputRequiredResult(input_requests=asked, request_state="asked")


async def serve():
    server = Server("asking", version="1", on_list_tools=listing, on_call_tool=calling)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


asyncio.run(serve())
