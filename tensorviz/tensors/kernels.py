"""Compiled loops over listed entries. Numba caches them on disk after the first use.

All factors lie in one table, a row an index, so one compiled form serves every order and rank.
A spare row of the table holds the product of all modes but the last two.
"""

import numba
import numpy as np

_compiled = numba.njit(
    cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy"
)


@_compiled
def gather(rows: np.ndarray, table: np.ndarray, spare: np.uint32, out: np.ndarray) -> None:
    """The model's value at each entry."""
    width = table.shape[1]
    for n in range(len(rows)):
        a, b, c = rows[n, 0], rows[n, 1], rows[n, 2]
        for mode in range(3, rows.shape[1]):
            d = rows[n, mode]
            for j in range(width):
                table[spare, j] = table[a, j] * table[d, j]
            a = spare
        total = 0.0
        for j in range(width):
            total += table[a, j] * table[b, j] * table[c, j]
        out[n] = total


@_compiled
def scatter(
    rows: np.ndarray,
    values: np.ndarray,
    table: np.ndarray,
    spare: np.uint32,
    modes: np.ndarray,
    first: np.uint32,
    floor: float,
    out: np.ndarray,
) -> None:
    """Add each value times the other modes' rows to its own row of `out`, for `modes[0]`.

    With a floor above zero, each value is first divided by the model's value plus that floor.
    """
    width = table.shape[1]
    for n in range(len(rows)):
        own, a, b = rows[n, modes[0]], rows[n, modes[1]], rows[n, modes[2]]
        for mode in range(3, len(modes)):
            d = rows[n, modes[mode]]
            for j in range(width):
                table[spare, j] = table[a, j] * table[d, j]
            a = spare
        value, place = values[n], np.uint32(own - first)
        if floor > 0:
            total = floor
            for j in range(width):
                total += table[own, j] * table[a, j] * table[b, j]
            value /= total
        for j in range(width):
            out[place, j] += value * table[a, j] * table[b, j]
