import gzip
import os
import time

import pytest


@pytest.mark.parametrize(("size", "days_old"), [(10 * 2**20, 0), (10, 2)])
def test_the_log_is_rotated_compressed_and_pruned(product, size, days_old):
    folder = product.data_dir / "logs"
    folder.mkdir(parents=True)
    log, stale = folder / "loki-mcp-server.log", folder / "loki-mcp-server.2020-01-01.log.gz"
    for path, content, age in [(log, b"x" * size, days_old), (stale, b"", 8)]:
        path.write_bytes(content)
        os.utime(path, (time.time() - age * 86_400,) * 2)
    assert product.run("serve", input="").returncode == 0
    (archive,) = folder.glob("*.gz")
    assert gzip.decompress(archive.read_bytes()) == b"x" * size
    assert "connection=demo" in log.read_text()
