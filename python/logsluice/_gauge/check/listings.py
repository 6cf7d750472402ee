"""Reads the four lists, and holds what a server declares against what it does."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from logsluice._errors import quoted
from logsluice._gauge.check.probe import Findings, Probe, error, untested, warning
from logsluice._gauge.client.failure import RequestError
from logsluice._gauge.protocol.methods import (
    LISTINGS,
    METHOD_NOT_FOUND,
    PROMPTS,
    RESOURCES,
    TEMPLATES,
    TOOLS,
    Listing,
)
from logsluice._gauge.protocol.results import by_name
from logsluice._gauge.protocol.schemas import schema_faults
from logsluice._gauge.wire import Json, as_list, as_object, as_text

_NO_SUCH_CURSOR = "gauge-no-such-cursor"


async def run(probe: Probe) -> None:
    lists = _Lists()
    await probe.run("paging", lists.paging)
    await probe.run("capabilities", lists.capabilities)
    await probe.run("listings", lists.shapes)


@dataclass
class _Lists:
    pages: dict[Listing, list[Json]] = field(default_factory=dict)
    refusals: dict[Listing, RequestError] = field(default_factory=dict)

    async def paging(self, probe: Probe) -> Findings:
        client = probe.client
        for listing in LISTINGS.values():
            try:
                async with client.within(probe.settings.connect_seconds, listing.method):
                    pages = self.pages[listing] = await client.pages(listing)
            except RequestError as failure:
                if failure.rpc_code is not None:
                    self.refusals[listing] = failure
                elif client.channel.lost:
                    raise
                else:
                    yield error(probe.words(failure))
                continue
            probe.entries[listing] = [entry for page in pages for entry in page[listing.key]]
            client.tools = probe.entries[TOOLS]
            named = (by_name(page[listing.key], listing.identity) for page in pages)
            for name in _repeated(name for page in named for name in page):
                yield error(f"{listing.method} gives {quoted(name)} on more than one page.")
            if len(pages) > 1:
                answer = await probe.ask(listing.method, {"cursor": _NO_SUCH_CURSOR})
                if not isinstance(answer, RequestError):
                    yield warning(f"{listing.method} accepts a cursor that it never gave out.")

    async def capabilities(self, probe: Probe) -> Findings:
        declared = probe.client.capabilities
        for listing in LISTINGS.values():
            name, refusal = listing.capability, self.refusals.get(listing)
            if name in declared and refusal:
                # Many servers have resources and no templates, and clients allow for that.
                is_usual = listing is TEMPLATES and refusal.rpc_code == METHOD_NOT_FOUND
                said = f"{name} is declared, but {listing.method} fails. {probe.words(refusal)}"
                yield warning(said) if is_usual else error(said)
            elif name not in declared and probe.entries[listing]:
                yield error(f"{listing.method} has entries, but {name} is not declared.")
        for name, method, params in _promised_requests(probe):
            answer = await probe.ask(method, params)
            if not isinstance(answer, RequestError):
                for fault in probe.faults(method, answer):
                    yield fault
            elif answer.rpc_code == METHOD_NOT_FOUND:
                yield error(f"{name} is declared, but {method} is not found.")

    async def shapes(self, probe: Probe) -> Findings:
        if not self.pages:
            yield untested("No list could be read.")
        for listing, pages in self.pages.items():
            for page in pages:
                for fault in probe.faults(listing.method, page):
                    yield fault
                names = (as_text(as_object(e).get(listing.identity)) for e in page[listing.key])
                for name in _repeated(names):
                    yield error(f"{listing.method} gives {quoted(name)} more than once.")
        for name, tool in by_name(probe.entries[TOOLS]).items():
            for key in ("inputSchema", "outputSchema"):
                must_be_object = key == "inputSchema" or not probe.client.stateless
                if isinstance(tool.get(key), dict):
                    for path, message in schema_faults(tool[key], must_be_object=must_be_object):
                        yield error(f"{name}, {'.'.join((key, *path))}: {message}")
        if not any(probe.entries.values()) and self.pages:
            yield error("The server offers no tool, prompt or resource.")


def _repeated(names: Iterator[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if name and count > 1]


def _promised_requests(probe: Probe) -> Iterator[tuple[str, str, Json]]:
    """A capability, and a request that a server which declares it must know."""
    declared = probe.client.capabilities
    if "completions" in declared:
        for name, prompt in by_name(probe.entries[PROMPTS]).items():
            if argument := next(iter(by_name(as_list(prompt.get("arguments")))), None):
                reference = {"type": "ref/prompt", "name": name}
                params = {"ref": reference, "argument": {"name": argument, "value": ""}}
                yield "completions", "completion/complete", params
                break
    if probe.client.stateless:
        return
    if "logging" in declared:
        yield "logging", "logging/setLevel", {"level": "info"}
    uri = next(iter(by_name(probe.entries[RESOURCES], "uri")), None)
    if uri and as_object(declared.get("resources")).get("subscribe"):
        for method in ("resources/subscribe", "resources/unsubscribe"):
            yield "resources.subscribe", method, {"uri": uri}
