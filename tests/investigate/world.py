"""The same records behind both versions of the stand and in a file, and how to read replies."""

import json
import re
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass

from tests.stand import VERSIONS, Faults, Stand
from tests.support.process import Product, call_error, call_text
from tests.support.shop_logs import START_NS

SOURCES = [*(f"loki-{version}" for version in VERSIONS), "files"]
SECOND = 10**9
FIRST_HOUR = {"start": "2026-12-01T10:00:00Z", "end": "2026-12-01T11:00:00Z"}
SECOND_HOUR = {"start": "2026-12-01T11:00:00Z", "end": "2026-12-01T12:00:00Z"}


def record(seconds, line, **labels):
    """A line at this many seconds after 10:00."""
    return {"ts": str(START_NS + round(seconds * SECOND)), "labels": labels, "line": line}


def write_records(path, records):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(each) + "\n" for each in records)
    return path


@dataclass
class World:
    product: Product
    client: object
    stands: dict[str, Stand]

    async def text(self, tool, connection, **arguments):
        return await call_text(self.client, tool, connection=connection, **arguments)

    async def error(self, tool, connection, **arguments):
        return await call_error(self.client, tool, connection=connection, **arguments)

    async def count(self, connection, query, **window):
        reply = await self.text("countLogs", connection, query=query, **window)
        return int(re.search(r"total: (\d+)", reply)[1])


@asynccontextmanager
async def open_world(home, records, **variants):
    """Serves `SOURCES`. Each variant is more settings for them all, as `<source>-<variant>`."""
    records = sorted(records, key=lambda each: int(each["ts"]))
    product = Product(home)
    with ExitStack() as stack:
        stands = {
            f"loki-{version}": stack.enter_context(
                Stand(records, version=version, faults=Faults.real(version))
            )
            for version in VERSIONS
        }
        plain = {name: {"url": stand.url} for name, stand in stands.items()}
        plain["files"] = {"files": [str(write_records(home / "all.jsonl", records))]}
        varied = {
            f"{name}-{variant}": settings | more
            for name, settings in plain.items()
            for variant, more in variants.items()
        }
        product.configure({"connections": plain | varied})
        async with product.serve() as client:
            yield World(product, client, stands)


@dataclass
class Row:
    """One pattern of a summary."""

    head: str
    text: str

    @property
    def level(self):
        return self.head.split()[0]

    @property
    def service(self):
        return self.head.split()[1]

    @property
    def written_count(self):
        return self.head.split()[2]

    @property
    def count(self):
        return int(self.written_count.lstrip("~"))

    @property
    def filter(self):
        return re.search(r"^  filter.*?: (.*)", self.text, re.MULTILINE)[1]


def rows_of(reply):
    found = re.finditer(r"^([^# ].*)((?:\n  .*)+)", reply, re.MULTILINE)
    return [Row(each[1], each[2]) for each in found]


def row_with(reply, text):
    (row,) = [row for row in rows_of(reply) if text in row.text]
    return row
