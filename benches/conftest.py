from tests.conftest import anyio_backend, product

__all__ = ["anyio_backend", "product"]
