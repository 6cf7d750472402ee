"""Amounts of data, as people read them."""


def format_bytes(size: int) -> str:
    """In powers of 1000, with about three digits."""
    amount, units = float(size), ["bytes", "kB", "MB", "GB", "TB", "PB"]
    while amount >= 999.5 and units[1:]:
        amount, units = amount / 1000, units[1:]
    return f"{amount:.3g} {units[0]}"
