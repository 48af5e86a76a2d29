"""Writing files so that a failure never costs the earlier one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

from tensorviz.errors import InputError


@contextmanager
def replacing(given: str | os.PathLike) -> Iterator[Path]:
    """A file to write that takes the place of another only once it is whole and on the disk."""
    path = Path(given).expanduser().resolve()
    temporary = path.with_name(f".{token_hex(6)}{path.suffix}")
    try:
        temporary.touch(path.stat().st_mode & 0o777 if path.exists() else 0o666)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(
            f"Cannot write {given}: {cause}. Any earlier file is unchanged."
        ) from error
    finally:
        temporary.unlink(missing_ok=True)
