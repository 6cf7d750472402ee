import pytest

from tests.support.exporting import exporter
from tests.support.lab import SERVERS, Lab, Loki
from tests.support.process import Product


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and workers must agree on the names of tests."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def product(tmp_path_factory):
    return Product(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab")) as opened:
        yield opened


@pytest.fixture(params=SERVERS)
def loki(lab, request):
    """Each version of the stand with its real faults, or the server at LOGSLUICE_TEST_LOKI_URL."""
    return Loki(lab, request.param)


@pytest.fixture
def export(tmp_path):
    return exporter(tmp_path)


@pytest.fixture
def newest_loki(lab):
    return Loki(lab, SERVERS[-1])
