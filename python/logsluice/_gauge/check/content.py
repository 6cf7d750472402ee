"""Fetches the prompts and reads the resources that a server lists."""

from itertools import islice

from logsluice._gauge.check.examples import EXAMPLE_TEXT
from logsluice._gauge.check.probe import Findings, Probe, error, info, untested, warning
from logsluice._gauge.client.failure import RequestError
from logsluice._gauge.protocol.methods import (
    METHOD_NOT_FOUND,
    PROMPT_GET,
    PROMPTS,
    RESOURCE_READ,
    RESOURCES,
    call_params,
)
from logsluice._gauge.protocol.results import by_name
from logsluice._gauge.wire import as_list

MAX_FETCHED = 100
"""Of the prompts, and of the resources."""


async def prompts(probe: Probe) -> Findings:
    listed = by_name(probe.entries[PROMPTS])
    for name, prompt in islice(listed.items(), MAX_FETCHED):
        described = by_name(as_list(prompt.get("arguments")))
        required = [key for key, argument in described.items() if argument.get("required")]
        async for finding in _fetch(probe, PROMPT_GET, name, dict.fromkeys(required, EXAMPLE_TEXT)):
            yield finding
        if required and not isinstance(await probe.call(PROMPT_GET, name, {}), RequestError):
            yield warning(f"{name}: it was given without its required arguments.")
    async for finding in _rest(probe, PROMPT_GET, "gauge-no-such-prompt", "prompt", len(listed)):
        yield finding


async def resources(probe: Probe) -> Findings:
    listed = by_name(probe.entries[RESOURCES], "uri")
    for uri in islice(listed, MAX_FETCHED):
        async for finding in _fetch(probe, RESOURCE_READ, uri, {}):
            yield finding
    unknown = "gauge-check://no-such-resource"
    async for finding in _rest(probe, RESOURCE_READ, unknown, "resource", len(listed)):
        yield finding


async def _fetch(probe: Probe, method: str, name: str, invented: dict[str, str]) -> Findings:
    answer = await probe.call(method, name, invented)
    if not isinstance(answer, RequestError):
        for fault in probe.faults(method, answer, f"{name}: "):
            yield fault
    elif answer.rpc_code is None or (invented and answer.rpc_code != METHOD_NOT_FOUND):
        yield info(f"{name}: only its error was seen. {probe.words(answer)}")
    else:
        yield error(f"{name}: it is listed, but {method} fails. {probe.words(answer)}")


async def _rest(probe: Probe, method: str, unknown: str, noun: str, listed: int) -> Findings:
    if not listed:
        yield untested(f"The server lists no {noun}s.")
        return
    if listed > MAX_FETCHED:
        yield info(f"Only the first {MAX_FETCHED} of {listed} were checked.")
    if not isinstance(await probe.ask(method, call_params(method, unknown, {})), RequestError):
        yield error(f"A {noun} that does not exist was answered with a result.")
