import pytest

from tests.files.reading import MODIFIED, Logs, write


@pytest.fixture
def logs_of(tmp_path):
    """Opens `app.log` with the given content."""

    def open_logs(content, modified=MODIFIED, **settings):
        return Logs(write(tmp_path / "app.log", content, modified), **settings)

    return open_logs
