"""Builds batches and renders them."""

import json
import re

from logsluice._config.formats import load_formats
from logsluice._core import Batch, Masker, Template, render_page

SERVICE_LABELS = ["service_name", "service", "app", "container", "job"]
BUILT_IN = load_formats(None, SERVICE_LABELS)
MASKER = Masker()
START = 1_796_119_200 * 10**9  # 2026-12-01T10:00:00Z
MS = 10**6
ROW = re.compile(r"(>>> )?\d\d:\d\d:\d\d\.\d{3} ")


def entry(line, ms=0, metadata=None, **labels):
    text = line if isinstance(line, str) else json.dumps(line)
    return START + ms * MS, labels or {"app": "shop"}, text, metadata or {}


def batch(lines):
    """Takes whole entries, or lines that follow each other by a millisecond."""
    return Batch([e if isinstance(e, tuple) else entry(e, ms) for ms, e in enumerate(lines)])


def page(lines, **options):
    defaults = {"formats": BUILT_IN, "masker": MASKER, "timezone": "UTC", "budget": 65_000}
    return render_page(batch(lines), **defaults | {"raw": False, "keep_newest": True} | options)


def rows(lines, **options):
    """The lines of the page below its legend and first date."""
    return page(lines, **options).text.split(" ---\n", 1)[1].removesuffix("\n").split("\n")


def formats_of(folder, document):
    path = folder / "formats.json"
    path.write_text(json.dumps(document), encoding="utf-8")
    return load_formats(path, SERVICE_LABELS)


def export(template, line, formats=BUILT_IN, timezone="UTC"):
    return Template(template, formats, timezone).render(batch([line]))[0]
