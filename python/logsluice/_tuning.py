"""Changes to the whole process. Our own commands make them, and the Python API never does."""

_MEBIBYTE = 1024 * 1024


def tune_http() -> None:
    import httpcore

    # Each read passes through eight layers of Python, which at the usual 64 KiB adds up.
    httpcore.AsyncHTTP11Connection.READ_NUM_BYTES = _MEBIBYTE
