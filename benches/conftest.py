import compileall
from pathlib import Path

import pytest

import logsluice
from tests.conftest import anyio_backend, product

__all__ = ["anyio_backend", "product"]


@pytest.fixture(scope="session", autouse=True)
def bytecode():
    """Installing a wheel writes it, but a checkout may have none."""
    compileall.compile_dir(Path(logsluice.__file__).parent, quiet=1)
