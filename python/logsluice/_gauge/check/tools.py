"""Calls the tools that are marked read-only, and checks what comes back."""

from collections.abc import Collection, Mapping
from functools import partial

from logsluice._errors import quoted
from logsluice._gauge.check.examples import example_arguments
from logsluice._gauge.check.probe import Findings, Probe, error, untested, warning
from logsluice._gauge.client.failure import RequestError
from logsluice._gauge.protocol.methods import METHOD_NOT_FOUND, TOOL_CALL, TOOLS
from logsluice._gauge.protocol.results import EVERY_TOOL, as_strings, by_name, is_read_only
from logsluice._gauge.protocol.schemas import required_in
from logsluice._gauge.protocol.validation import ResultChecker
from logsluice._gauge.wire import Json, as_object

_NO_SUCH_TOOL = "gauge-no-such-tool"


async def run(probe: Probe, arguments: Mapping[str, Json], skipped: Collection[str]) -> None:
    tools = by_name(probe.entries[TOOLS])
    # After a misspelt --skip-tool, any call might be the one that was to be spared.
    unknown = [name for name in skipped if name not in tools and name != EVERY_TOOL]
    skips_all = EVERY_TOOL in skipped or bool(unknown)
    for name in dict.fromkeys([*tools, *arguments, *unknown]):
        is_skipped = name in skipped or (skips_all and name not in arguments)
        check = partial(_tool, tools.get(name), arguments.get(name), is_skipped)
        await probe.run(f"tool {name}", check)
    await probe.run("unknown-tool", _unknown_tool)


async def _tool(tool: Json | None, given: Json | None, is_skipped: bool, probe: Probe) -> Findings:
    if tool is None:
        yield error("An option names it, but the server lists no such tool.")
    elif not is_read_only(tool) or tool["annotations"].get("destructiveHint") is True:
        verdict = untested if given is None else error
        yield verdict("It is not marked read-only, so it was not called.")
    elif is_skipped:
        yield untested("It was not called, because of --skip-tool.")
    else:
        async for finding in _calls(probe, tool, given):
            yield finding


async def _calls(probe: Probe, tool: Json, given: Json | None) -> Findings:
    name, schema = tool["name"], as_object(tool.get("inputSchema"))
    checker = ResultChecker([tool])
    arguments = example_arguments(schema) if given is None else given
    attempts = [] if arguments is None else [arguments]
    if arguments is None:
        yield untested("Gauge invents no address. Give its arguments with --arguments.")
    if required_in(schema) and arguments != {}:
        attempts.append({})
    for attempt in attempts:
        answer = await probe.call(TOOL_CALL, name, attempt)
        if isinstance(answer, RequestError):
            refusal = probe.words(answer)
            if answer.rpc_code == METHOD_NOT_FOUND:
                yield error(f"It is listed, but cannot be called. {refusal}")
        elif fault := checker.fault_in(name, answer, revision=probe.client.revision):
            yield error(fault.message)
            continue
        elif answer.get("isError"):
            said = probe.masked(" ".join(as_strings(answer)["content"]))
            refusal = f"It said {quoted(said, 160)}."
        else:
            if attempt is not arguments:
                yield warning("A call without its required arguments succeeded.")
            continue
        if attempt is given:
            yield error(f"The call with the given arguments failed. {refusal}")
        elif attempt is arguments:
            yield untested(f"Only its error was seen; --arguments can give better ones. {refusal}")


async def _unknown_tool(probe: Probe) -> Findings:
    if "tools" not in probe.client.capabilities and not probe.entries[TOOLS]:
        yield untested("The server has no tools.")
        return
    answer = await probe.ask(TOOL_CALL, {"name": _NO_SUCH_TOOL, "arguments": {}})
    if not isinstance(answer, RequestError):
        if answer.get("isError") is not True:
            yield error("A call of a tool that does not exist succeeded.")
        for fault in probe.faults(TOOL_CALL, answer):
            yield fault
