"""Refusing at once what would not fit in memory."""

import psutil

from tensorviz.errors import InputError


def available_bytes() -> int:
    return psutil.virtual_memory().available


def bytes_text(count: float) -> str:
    size, unit = next(((s, u) for s, u in ((1e9, "GB"), (1e6, "MB")) if count >= s), (1e3, "kB"))
    return f"{count / size:,.0f} {unit}" if count >= 100 * size else f"{count / size:.3g} {unit}"


def check_memory(needed: float, what: str, cure: str) -> None:
    if needed > 1e7 and needed > 0.8 * (free := available_bytes()):
        raise InputError(
            f"{what} needs {bytes_text(needed)} of memory, and {bytes_text(free)} is free. {cure}"
        )
