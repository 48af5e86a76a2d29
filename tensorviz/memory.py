"""Refusing at once what would not fit in memory."""

from contextvars import ContextVar
from math import inf

import psutil

from tensorviz.errors import InputError

ALLOWANCE = ContextVar("allowance", default=inf)
"""The bytes that one job may take, on a server that many share."""


def available_bytes() -> float:
    return min(psutil.virtual_memory().available, ALLOWANCE.get())


def bytes_text(count: float) -> str:
    size, unit = next(((s, u) for s, u in ((1e9, "GB"), (1e6, "MB")) if count >= s), (1e3, "kB"))
    return f"{count / size:,.0f} {unit}" if count >= 100 * size else f"{count / size:.3g} {unit}"


def check_memory(needed: float, what: str, cure: str) -> None:
    if needed > 1e7 and needed > 0.8 * (free := available_bytes()):
        raise InputError(
            f"{what} needs {bytes_text(needed)} of memory, and {bytes_text(free)} is free. {cure}"
        )
