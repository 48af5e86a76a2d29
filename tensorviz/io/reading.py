"""One message for whatever goes wrong in a file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from tensorviz.errors import InputError
from tensorviz.io.tables import suffix_of


@contextmanager
def reading(given: str | PathLike, suffixes: Sequence[str]) -> Iterator[Path]:
    """Checks a path, and turns whatever goes wrong in its file into an error that names it."""
    path = Path(given).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    try:
        if suffix_of(path) not in suffixes and not (path.is_dir() and ".zarr" in suffixes):
            raise InputError(f"Its type is not known. Save it as one of: {', '.join(suffixes)}.")
        if path.is_file() and path.stat().st_size == 0:
            raise InputError("It is empty. Save or copy it again.")
        yield path
    except InputError as error:
        error.args = (f"Cannot read {path.name}. {error}",)
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {path.name}. You lack permission to open it.") from error
    except UnicodeDecodeError as error:
        advice = "It is not text in UTF-8. In a spreadsheet, save it as CSV UTF-8."
        raise InputError(f"Cannot read {path.name}. {advice}") from error
    except Exception as error:  # Each library has its own errors for a damaged file.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"Cannot read {path.name}. It is damaged, cut short or not a {path.suffix} file "
            f"({cause}). Save or copy it again."
        ) from error
