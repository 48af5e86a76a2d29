"""Sharing the cores between BLAS and our own threads."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import Any, TypeVar

T = TypeVar("T")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_SERIAL = ContextVar("serial", default=False)
_lock = Lock()
_limited: dict[str, list[int]] = {}  # For each library: how many hold it, and its usual threads.


@contextmanager
def one_blas_thread(scipy_only: bool = False) -> Iterator[None]:
    """Limit BLAS until the last fit that asked for it has ended.

    SciPy's wheels bring a second BLAS, whose waiting threads take the cores from NumPy's.
    """
    libraries = [k for k in _libraries() if not scipy_only or "scipy.libs" in k.filepath]
    with _lock:
        for library in libraries:
            _limited.setdefault(library.filepath, [0, library.num_threads])[0] += 1
            library.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            for library in libraries:
                _limited[library.filepath][0] -= 1
                if _limited[library.filepath][0] == 0:
                    library.set_num_threads(_limited.pop(library.filepath)[1])


@contextmanager
def serially() -> Iterator[None]:
    """For work that already has a thread on every core."""
    token = _SERIAL.set(True)
    try:
        yield
    finally:
        _SERIAL.reset(token)


def in_parallel(function: Callable[[Any], T], parts: Sequence[Any]) -> list[T]:
    """The function's value for each part, in order. The function may not call this again."""
    if len(parts) < 2 or CORES == 1 or _SERIAL.get():
        return [function(part) for part in parts]
    return list(_pool(os.getpid()).map(function, parts))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One a process, since a fork inherits the pool without its threads."""
    return ThreadPoolExecutor(CORES, "tensorviz")


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401 - loads SciPy's BLAS, so that it is found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers
