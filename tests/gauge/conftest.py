from contextlib import closing

import pytest

from logsluice._gauge.store.database import Store
from tests.gauge.driving import Commands, Gauge
from tests.support.process import Product


@pytest.fixture(scope="module")
async def gauge(request, tmp_path_factory):
    """One server for a module, which may set variables for it in `ENVIRONMENT`."""
    product = Product(tmp_path_factory.mktemp("home"))
    product.env |= getattr(request.module, "ENVIRONMENT", {})
    async with product.serve("gauge") as client:
        yield Gauge(client, product)


@pytest.fixture
def commands(product):
    return Commands(product)


@pytest.fixture
def store(product):
    """The database at the `product`'s default path."""
    with closing(Store(product.home / ".mcp-gauge/gauge.db")) as store:
        yield store
