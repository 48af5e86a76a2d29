"""What the computer that serves the dashboard allows its visitors."""

import os
from dataclasses import dataclass
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from tensorviz.errors import InputError


@dataclass(frozen=True)
class Host:
    """The defaults are for a server that other computers can reach."""

    anywhere: bool = False
    """Whether any path may be opened."""
    folder: Path | None = None
    upload_bytes: int = 600 * 10**6
    job_bytes: float = 2e9
    job_seconds: float = 60

    def resolve(self, text: str) -> Path:
        # File managers put quotes around a copied path.
        text = text.strip().strip("\"'")
        if not text:
            raise InputError("Upload a file or type its path first.")
        if self.anywhere:
            return Path(text)
        if self.folder is None:
            raise InputError("This server opens no file by path. Upload the file instead.")
        path = (self.folder / text).resolve()
        if not path.is_relative_to(self.folder.resolve()):
            raise InputError("This server opens only the files in the folder that its host named.")
        return path


OWN_COMPUTER = Host(anywhere=True, upload_bytes=2 * 10**9, job_bytes=inf, job_seconds=inf)


class Upload(os.PathLike):
    """An uploaded file. It stays on the disk for as long as something refers to it."""

    def __init__(self, name: str, content: bytes) -> None:
        self._folder = TemporaryDirectory(prefix="tensorviz-")
        self.name = Path(name).name
        Path(self).write_bytes(content)

    def __fspath__(self) -> str:
        return os.path.join(self._folder.name, self.name)

    def __repr__(self) -> str:
        return repr(self.name)
