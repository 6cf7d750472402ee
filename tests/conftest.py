import pytest

from tests.support.process import Product


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def product(tmp_path_factory):
    return Product(tmp_path_factory.mktemp("home"))
