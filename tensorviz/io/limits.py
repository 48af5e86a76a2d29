"""What a file may declare. Past these limits it is refused before anything is allocated."""

import gzip
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from math import prod
from pathlib import Path

from tensorviz.errors import InputError
from tensorviz.memory import bytes_text, check_memory
from tensorviz.tensors.intake import shape_text

LONGEST_MODE = 100_000_000
HIGHEST_ORDER = 16
GREATEST_EXPANSION = 300
"""Of a gzipped text file, once past 100 MB. Real tables shrink by less than 30 times."""


def check_shape(shape: Sequence[int], itemsize: int | None = None) -> None:
    """With an item size, the tensor is dense and has to fit in memory."""
    if len(shape) > HIGHEST_ORDER:
        raise InputError(f"It has {len(shape)} modes, and the limit is {HIGHEST_ORDER}.")
    if max(shape, default=0) > LONGEST_MODE or prod(shape) >= 2**63:
        raise InputError(
            f"It declares the shape {shape_text(shape)}. A mode can have at most "
            f"{LONGEST_MODE:,} indices, and a tensor 2⁶³ places. Renumber the indices in use."
        )
    if itemsize is not None:
        what = f"Its tensor of {shape_text(shape)}"
        check_memory(float(itemsize * prod(shape)), what, "Save a part of it, or a coarser one.")


def check_unpacked(path: Path) -> None:
    """Refuse an archive that would unpack to more than memory holds."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_memory(size, "Unpacking it", "Save a part of it.")
    elif path.suffix.lower() == ".gz":
        # A gzip file does not state its size reliably, so judge by how its beginning unpacks.
        with path.open("rb") as packed:
            head, unpacked = packed.read(2**16), 0
        with gzip.GzipFile(fileobj=BytesIO(head)) as file, suppress(EOFError):
            while block := file.read1(2**16):
                unpacked += len(block)
        size = unpacked * path.stat().st_size // len(head)
        if size > max(1e8, GREATEST_EXPANSION * path.stat().st_size):
            raise InputError(f"It would unpack to about {bytes_text(size)}. Unpack it yourself.")
        check_memory(size, "Unpacking it", "Save a part of it.")
