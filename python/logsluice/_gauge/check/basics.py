"""The checks that concern every server, whatever it offers."""

from dataclasses import replace

from logsluice._errors import quoted
from logsluice._gauge.check.probe import Findings, Probe, error, info, untested, warning
from logsluice._gauge.client.declaration import Declaration
from logsluice._gauge.client.failure import Kind, RequestError
from logsluice._gauge.protocol.methods import METHOD_NOT_FOUND, TOOLS, without_meta
from logsluice._gauge.protocol.shapes import known_revisions
from logsluice._gauge.wire import as_list

_NO_SUCH_REVISION = "1999-01-01"
_NO_SUCH_METHOD = "gauge/no-such-method"
_FOREIGN_ORIGIN = "http://gauge-check.invalid"
# Long enough that a busy CI machine does not make a healthy server look stuck.
_EXIT_SECONDS = 5.0


async def handshake(probe: Probe) -> Findings:
    client = probe.client
    await client.greet(probe.settings.connect_seconds)
    probe.is_greeted = True
    for fault in probe.faults(
        "server/discover" if client.stateless else "initialize", client.greeting
    ):
        yield fault
    if client.revision not in known_revisions():
        yield error(f"The server chose {quoted(client.revision)}, which is no revision of MCP.")
    elif probe.asked_revision not in (None, client.revision):
        yield error(
            f"The server does not speak {probe.asked_revision}: it chose {client.revision}."
        )
    elif client.stateless and client.revision not in as_list(
        client.greeting.get("supportedVersions")
    ):
        yield error(f"supportedVersions lacks {client.revision}, in which the server answered.")


async def version(probe: Probe) -> Findings:
    """Offered a revision that does not exist, a server must name one of its own, or refuse."""
    offer = Declaration(_NO_SUCH_REVISION, stateless=probe.client.stateless)
    client = probe.other_client(probe.target, offer)
    try:
        await client.greet(probe.settings.connect_seconds)
    except RequestError as refusal:
        if refusal.rpc_code is None:
            raise
        return
    finally:
        await client.close()
    if client.revision not in known_revisions():
        yield error(
            f"Offered the revision {_NO_SUCH_REVISION}, which does not exist, the server agreed "
            f"to {quoted(client.revision)}. It must answer with one that it speaks."
        )


async def ping(probe: Probe) -> Findings:
    if probe.client.stateless:
        yield untested("This revision has no ping.")
    elif isinstance(answer := await probe.ask("ping", {}), RequestError):
        yield error(f"ping must be answered with an empty result. {probe.words(answer)}")
    elif without_meta(answer).keys() - {"resultType"}:
        yield error("The result of ping is not empty.")


async def unknown_method(probe: Probe) -> Findings:
    answer = await probe.ask(_NO_SUCH_METHOD, {})
    if not isinstance(answer, RequestError):
        yield error("A method that does not exist was answered with a result.")
    elif answer.rpc_code != METHOD_NOT_FOUND:
        yield warning(f"An unknown method gives error {answer.rpc_code}, not {METHOD_NOT_FOUND}.")


async def unknown_notification(probe: Probe) -> Findings:
    client = probe.client
    if client.stateless:
        yield untested("This revision has no notifications that stand alone.")
        return
    try:
        async with client.within(probe.settings.connect_seconds, "a notification"):
            await client.channel.send({"method": f"notifications/{_NO_SUCH_METHOD}"})
    except RequestError as refusal:
        yield info(f"It was refused, as HTTP allows. {probe.words(refusal)}")
    # Any answer shows that the server lives. One to the notification shows in `messages`.
    await probe.ask(TOOLS.method, {})


async def shutdown(probe: Probe) -> Findings:
    transport = probe.client.channel.transport
    transport.exit_seconds = _EXIT_SECONDS
    await probe.close()
    if probe.target.url:
        yield untested("It applies to stdio.")
    elif transport.was_stopped:
        yield warning(f"The server still ran {_EXIT_SECONDS:g} s after its input was closed.")


async def origin(probe: Probe) -> Findings:
    if not probe.target.url:
        yield untested("It applies to HTTP.")
        return
    own = {name: value for name, value in probe.target.headers.items() if name.lower() != "origin"}
    client = probe.other_client(replace(probe.target, headers=own | {"Origin": _FOREIGN_ORIGIN}))
    try:
        await client.greet(probe.settings.connect_seconds)
    except RequestError as refusal:
        if refusal.kind is not Kind.PROTOCOL_ERROR:
            yield untested(probe.words(refusal))
        return
    finally:
        await client.close()
    # Not an error, since a public server or a gateway before it may mean to allow every origin.
    yield warning(
        "A request with a foreign Origin header was accepted. Answer it with HTTP 403, which "
        "keeps web pages from calling a local server's tools."
    )


async def messages(probe: Probe) -> Findings:
    for framing in probe.framings:
        for fault in framing.faults:
            yield error(fault)
    if not probe.is_greeted:
        yield untested("There was no connection.")


async def stray_output(probe: Probe) -> Findings:
    if noisy := [framing for framing in probe.framings if framing.first_stray_line]:
        count = sum(framing.client.channel.stray_lines for framing in noisy)
        where = "Bodies or events" if probe.target.url else "Lines on stdout"
        advice = "" if probe.target.url else " Write logs to stderr."
        first = quoted(probe.masked(noisy[0].first_stray_line))
        yield error(f"{where} that are not JSON-RPC: {count}. The first is {first}.{advice}")
    elif not probe.is_greeted:
        yield untested("There was no connection.")
