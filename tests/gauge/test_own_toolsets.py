"""Gauge, turned on logsluice itself."""

import json

from tests.support.process import EXECUTABLE


def test_our_three_toolsets_lint_clean(product):
    server = [EXECUTABLE, "serve", "logs", "debug", "gauge"]
    done = product.run("gauge", "lint", "--fail-on", "info", "--json", "--", *server)
    found = json.loads(done.stdout)
    assert (found["issues"], done.returncode) == ([], 0)
    assert found["total_tools"] >= 25
