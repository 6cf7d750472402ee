import random
from contextlib import asynccontextmanager

import pytest

from logsluice._config.settings import load_settings
from logsluice._logs.catalog import Catalog
from logsluice._logs.reading.bookmarks import Bookmark
from logsluice._logs.reading.following import Following


class Client:
    """Follows in this process, and at times hands over to a new follower as a cursor does."""

    def __init__(self, connection, watch, odds, chance):
        self.connection, self._watch, self._odds, self._chance = connection, watch, odds, chance
        self.following = Following(connection, watch)
        self.lines, self.caveats = [], []

    async def poll(self, *, flush=False):
        while True:
            arrival = await self.following.poll(flush=flush)
            self.lines += [line for _, _, line, _ in arrival.batch.entries()]
            self.caveats += arrival.caveats
            # A wait ends when it has lines, or has caught up.
            if (arrival.batch or arrival.pause) and self._chance.random() < self._odds:
                await self.hand_over()
            if arrival.pause:
                return

    async def hand_over(self):
        async with self.following as old:
            name = Bookmark(self._watch, old.save(), old.held).store(self.connection)
        kept = Bookmark.load(name)
        self.lines += [line for _, _, line, _ in kept.batch.entries()]
        self.following = Following(self.connection, kept.watch, kept.saved)


@pytest.fixture
def client_of(product, monkeypatch):
    monkeypatch.setenv("LOKI_MCP_DATA_DIR", str(product.data_dir))

    @asynccontextmanager
    async def follow(settings, watch, odds=0, chance=random):
        path = product.configure({"connections": {"app": settings}})
        async with Catalog(load_settings(path)) as catalog:
            client = Client(catalog.get("app"), watch, odds, chance)
            await client.poll()
            yield client
            await client.following.__aexit__()

    return follow
