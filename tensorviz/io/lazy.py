"""Leaving an array on the disk, to be read chunk by chunk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from math import prod
from typing import Any
from uuid import uuid4

import numpy as np

from tensorviz.errors import InputError, optional
from tensorviz.io.limits import check_shape
from tensorviz.memory import available_bytes, check_memory
from tensorviz.tensors.intake import shape_text

CHUNK_ENTRIES = 2**23  # 67 MB of float64: a few for each thread still fit in a laptop's memory.
MOST_ENTRIES = 10**13


def stays_on_disk(shape: Sequence[int], itemsize: int, lazy: bool | None) -> bool:
    """As asked, or else if a fit in memory would leave too little room for a working copy."""
    check_shape(shape[1:])  # The first mode may count billions of points.
    size, has_dask = float(itemsize * prod(shape)), find_spec("dask") is not None
    if lazy or (lazy is None and has_dask and size > max(1e7, 0.4 * available_bytes())):
        optional("dask.array", "dask")
        if prod(shape) > MOST_ENTRIES:
            raise InputError(f"It declares {shape_text(shape)}, and the limit is 10¹³ entries.")
        return True
    cure = "Pass lazy=True (--lazy) to read it in chunks."
    install = 'To read it in chunks, run in the tensorviz folder: pip install ".[dask]"'
    check_memory(size, f"Its array of {shape_text(shape)}", cure if has_dask else install)
    return False


def chunk_shape(shape: Sequence[int], stored: Sequence[int] | None = None) -> tuple[int, ...]:
    """Whole numbers of the file's own chunks, grown from the last mode so that reads are long."""
    sizes = np.minimum(stored or np.ones(len(shape), int), shape).tolist()
    for mode in reversed(range(len(shape))):
        sizes[mode] = min(shape[mode], sizes[mode] * max(1, CHUNK_ENTRIES // prod(sizes)))
    return tuple(sizes)


@dataclass(frozen=True)
class OnDisk:
    """An array that opens its file for each read, and so can be sent to any worker."""

    read: Callable[[Any], np.ndarray]
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, place: Any) -> np.ndarray:
        return self.read(place)

    def in_chunks(self, chunks: Any) -> Any:
        import dask.array as da

        meta, name = np.empty((0,) * self.ndim, self.dtype), f"read-{uuid4().hex}"
        return da.from_array(self, chunks, name, fancy=False, meta=meta, inline_array=True)
