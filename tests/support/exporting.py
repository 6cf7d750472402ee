import itertools
import json

import logsluice
from tests.support.lab import REAL_URL
from tests.support.records import window


def exporter(tmp_path):
    """Runs the Python API on one test's streams, into a new `jsonl` file unless told otherwise."""
    numbers = itertools.count()

    def run(loki, stages="", limits=None, scope=None, **options):
        settings = {"url": loki.lab.urls[loki.server], "limits": limits or {}}
        settings |= {"tenant": "logsluice-tests"} if REAL_URL else {}
        settings |= {"scope": scope} if scope else {}
        config = tmp_path / "connections.json"
        config.write_text(json.dumps({"connections": {"prod": settings}}))
        usual = {"output": tmp_path / f"{next(numbers)}.jsonl", "config": config, **window()}
        return logsluice.export("prod", f"{loki.selector} {stages}", **usual | options)

    return run
