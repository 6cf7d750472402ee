"""Plays the recorded client's part: it answers the server's own requests as that client did."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from logsluice._gauge.client.failure import RequestError
from logsluice._gauge.client.mcp_client import McpClient
from logsluice._gauge.masking import Secrets
from logsluice._gauge.protocol.methods import without_meta
from logsluice._gauge.store.rows import Exchange
from logsluice._gauge.wire import Json

_ASKING_SECONDS = 3.0
# Nothing tells a client when the server has acted on an answer, such as a new list of roots.
_SETTLING_SECONDS = 0.2


class ClientPart:
    def __init__(self, recorded: Sequence[Exchange], secrets: Secrets) -> None:
        self.played: list[Exchange] = []
        """What was sent since the caller last emptied this."""
        self.missed_masked_answer = False
        self.missed_answer = False
        self.surprises: dict[tuple[str, str], None] = {}
        """Each method that the server asked for differently, with what was done about it."""
        self._recorded = recorded
        self._secrets = secrets
        self._used: set[int] = set()
        self._calls_done = 0
        self._asked = asyncio.Event()
        self._between_calls: dict[int, list[int]] = defaultdict(list)
        for index, exchange in enumerate(recorded):
            if not exchange.during_call:
                self._between_calls[exchange.after_call].append(index)

    async def catch_up(self, client: McpClient, calls_done: int) -> None:
        """Repeats what passed between the last call and the next, and awaits the server's part."""
        self._calls_done = calls_done
        due = self._between_calls.get(calls_done, [])
        for index in due:
            exchange = self._recorded[index]
            with suppress(RequestError, TimeoutError):
                async with asyncio.timeout(_ASKING_SECONDS):
                    if exchange.answer is None:
                        self.played.append(exchange)
                        await client.channel.send({"method": exchange.method})
                    while exchange.answer is not None and index not in self._used:
                        self._asked.clear()
                        await self._asked.wait()
        if due:
            await client.channel.flush()
            await asyncio.sleep(_SETTLING_SECONDS)
        self.missed_answer = self.missed_masked_answer = False

    def answer(self, method: str, params: Json) -> Json | None:
        asked = self._secrets.value(without_meta(params))

        def unlikeness(index: int) -> tuple[bool, bool, bool, int]:
            exchange = self._recorded[index]
            distance = exchange.after_call - self._calls_done
            return exchange.params != asked, distance > 0, index in self._used, abs(distance)

        candidates = [
            index
            for index, exchange in enumerate(self._recorded)
            if exchange.method == method and exchange.answer is not None
        ]
        if not candidates:
            self.missed_answer = True
            self.surprises[method, "The recording holds no answer to it, so it was refused."] = None
            return None
        index = min(candidates, key=unlikeness)
        exchange = self._recorded[index]
        self._used.add(index)
        self._asked.set()
        if exchange.answer_masked:
            self.missed_masked_answer = True
            return None
        if exchange.params != asked:
            self.surprises[method, "It was asked in other words, and answered as recorded."] = None
        self.played.append(exchange)
        return exchange.answer
