"""Changes to the whole process. Our own commands make them, and the Python API never does."""

_MEBIBYTE = 1024 * 1024


def tune_process() -> None:
    # glibc has the kernel clear new pages for each large buffer, until it has seen a larger one
    # freed. This one is never touched, so it costs nothing.
    bytes(30 * _MEBIBYTE)


def tune_http() -> None:
    """Apart from the rest, because most commands never load httpcore."""
    import httpcore

    # Each read passes through eight layers of Python, which at the usual 64 KiB adds up.
    httpcore.AsyncHTTP11Connection.READ_NUM_BYTES = _MEBIBYTE
