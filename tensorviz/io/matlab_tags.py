"""A check of a MATLAB v5 file's structure. SciPy's reader crashes the process on a wrong tag."""

import struct
import zlib
from collections.abc import Callable, Iterator
from math import prod
from pathlib import Path
from typing import BinaryIO

MATRIX, COMPRESSED = 14, 15
NUMBERS = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
CELL, STRUCT, OBJECT, SPARSE, FUNCTION, OPAQUE = 1, 2, 3, 5, 16, 17
Read = Callable[[int, int], bytes]
"""From a position and a count to those bytes. Positions never go back."""


def check_tags(path: Path) -> None:
    with path.open("rb") as file:

        def read(position: int, count: int) -> bytes:
            file.seek(position)
            return file.read(count)

        order, position = "<" if read(126, 2) == b"IM" else ">", 128
        while tag := read(position, 8):
            kind, size = struct.unpack(f"{order}II", tag)
            if kind == COMPRESSED:
                next(_checked(_unpacking(file), order, 0, 2**33))
            else:
                next(_checked(read, order, position, path.stat().st_size))
            position += 8 + size


def _checked(read: Read, order: str, position: int, end: int) -> Iterator[tuple[int, int, int]]:
    """The type, first byte and size of each element. Arrays are checked through before that."""
    while position < end:
        kind, size = struct.unpack(f"{order}II", read(position, 8))
        if kind >> 16:  # A small element, which lies within its tag.
            kind, size, first, position = kind & 0xFFFF, kind >> 16, position + 4, position + 8
        else:
            first, position = position + 8, position + 8 + size + -size % 8
        if first + size > end:
            raise ValueError("an element is longer than what holds it")
        if kind == MATRIX and size:
            _check_array(read, order, first, size)
        elif kind not in (MATRIX, *NUMBERS):
            raise ValueError(f"an element has the unknown type {kind}")
        yield kind, first, size


def _check_array(read: Read, order: str, first: int, size: int) -> None:
    *tag, flags, _ = struct.unpack(f"{order}4I", read(first, 16))
    parts, family = _checked(read, order, first + 16, first + size), flags & 0xFF
    if family in (CELL, STRUCT, OBJECT):
        _, start, length = next(parts)
        sizes = struct.unpack(f"{order}{length // 4}I", read(start, length)) if length > 4 else ()
        count = sum(kind == MATRIX for kind, _, _ in parts)
        sound = prod(sizes) <= max(count, 10**6 * (family != CELL))  # A struct may have no fields.
    else:
        kinds = [kind for kind, _, _ in parts]
        expected = 3 + 2 * (family == SPARSE) + bool(flags & 0x800)
        sound = family in (FUNCTION, OPAQUE) or (len(kinds) == expected and MATRIX not in kinds)
    if tag != [6, 8] or not sound:
        raise ValueError("an array's parts do not match its header")


def _unpacking(file: BinaryIO) -> Read:
    """Unpacks only as far as is read, which for a plain array is its header."""
    stream, held, reached = zlib.decompressobj(), b"", 0

    def read(position: int, count: int) -> bytes:
        nonlocal held, reached
        while reached < position + count and not stream.eof:
            if not (packed := stream.unconsumed_tail or file.read(2**14)):
                break
            more = stream.decompress(packed, 2**20)
            held, reached = (
                held[max(0, len(held) - (reached - position)) :] + more,
                reached + len(more),
            )
        return held[len(held) - (reached - position) :][:count]

    return read
