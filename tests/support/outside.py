"""Tests that need a program which is not ours."""

import os

import pytest


def need(found, reason):
    """Returns `found`. Without it the test is skipped, or fails where everything is required."""
    if not found:
        (pytest.fail if os.environ.get("LOGSLUICE_TEST_REQUIRE_ALL") else pytest.skip)(reason)
    return found
