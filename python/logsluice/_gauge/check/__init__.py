"""Tests a server against the protocol itself. It calls no tool that may write."""

from collections.abc import Collection, Mapping

from logsluice._gauge.check import basics, content, listings, tools
from logsluice._gauge.check.probe import Probe
from logsluice._gauge.client.declaration import server_info_in
from logsluice._gauge.client.target import Target
from logsluice._gauge.settings import Settings
from logsluice._gauge.wire import Json, as_text


async def check_server(
    target: Target,
    settings: Settings,
    *,
    revision: str | None = None,
    arguments: Mapping[str, Json] | None = None,
    skipped: Collection[str] = (),
) -> Json:
    """`arguments` are what to send to a tool, by its name, in place of invented ones."""
    probe = Probe(target, settings, revision)
    server: Json = {}
    try:
        await probe.run("handshake", basics.handshake)
        if probe.is_greeted:
            server = server_info_in(probe.client.greeting)
            await probe.run("ping", basics.ping)
            await listings.run(probe)
            await tools.run(probe, arguments or {}, skipped)
            await probe.run("prompts", content.prompts)
            await probe.run("resources", content.resources)
            await probe.run("unknown-method", basics.unknown_method)
            await probe.run("unknown-notification", basics.unknown_notification)
            await probe.run("shutdown", basics.shutdown)
            # These two make connections of their own, and some servers allow one at a time.
            await probe.run("version", basics.version, connected=False)
            await probe.run("origin", basics.origin, connected=False)
    finally:
        await probe.close()
    await probe.run("messages", basics.messages, connected=False)
    await probe.run("stray-output", basics.stray_output, connected=False)
    name = " ".join(filter(None, (as_text(server.get(key)) for key in ("name", "version"))))
    return {
        "server_name": probe.masked(name) or None,
        "transport_type": target.transport,
        "protocol_version": probe.masked(probe.client.revision) if probe.is_greeted else None,
        "checks": probe.reports,
    }
