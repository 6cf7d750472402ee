"""Loki's own client, kept apart from the developer's settings and servers."""

import os
import shutil
import subprocess

from tests.support.outside import need


def logcli(*arguments, **options):
    """The caller passes `--stdin`, or `--addr` with the address of its own stand."""
    program = need(shutil.which("logcli"), "logcli is not installed (conda-forge: loki-logcli)")
    assert any(argument.startswith(("--stdin", "--addr=")) for argument in arguments)
    env = {name: value for name, value in os.environ.items() if not name.startswith("LOKI_")}
    command = [program, "query", "--quiet", *arguments]
    return subprocess.run(command, env=env, capture_output=True, check=False, **options)
