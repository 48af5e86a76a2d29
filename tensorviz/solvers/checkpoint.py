"""A file of the best models so far, from which a fit that was killed goes on."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Lock
from time import perf_counter
from typing import Any
from zipfile import BadZipFile

import numpy as np

from tensorviz.errors import InputError
from tensorviz.files import replacing

FORMAT = "tensorviz checkpoint 1"
WRITING_SHARE = 0.05  # Of a fit's time.
Arrays = list[np.ndarray]


class Checkpoint:
    """Lists of arrays under names, in a .npz file that is replaced whole or not at all."""

    def __init__(
        self, path: str | os.PathLike, settings: str, fingerprint: Sequence[float]
    ) -> None:
        self.path, self._lock, self._due = Path(path).expanduser(), Lock(), 0.0
        self._about: dict[str, Any] = {
            "format": FORMAT,
            "settings": settings,
            "data": np.array(fingerprint),
        }
        self._held: dict[str, tuple[tuple, Callable[[], Arrays]]] = {}
        self._resumed: dict[str, Arrays] = {}
        if self.path.exists():
            self._read()
        self.write()  # So that a path that cannot be written fails now, not hours later.

    def resumed(self, name: str) -> Arrays | None:
        """What the file held under a name when the fit began."""
        return self._resumed.get(name)

    def offer(self, name: str, arrays: Callable[[], Arrays], score: tuple = ()) -> None:
        """Keep the arrays, unless those under the same name have a lower score."""
        with self._lock:
            if name not in self._held or score <= self._held[name][0]:
                self._held[name] = (score, arrays)
        if perf_counter() >= self._due:
            self.write()

    def write(self) -> None:
        with self._lock:
            began, content = perf_counter(), dict(self._about)
            for name, (score, arrays) in self._held.items():
                content |= {f"{name}/{k}": a for k, a in enumerate([np.array(score), *arrays()])}
            with replacing(self.path) as temporary, temporary.open("wb") as file:
                np.savez(file, **content)
            self._due = began + (perf_counter() - began) / WRITING_SHARE

    def _read(self) -> None:
        advice = "Name another file, or delete this one to start afresh."
        try:
            with np.load(self.path, allow_pickle=False) as file:
                content = dict(file)
            known, settings, data = (content.pop(key) for key in self._about)
        except (OSError, EOFError, ValueError, TypeError, KeyError, BadZipFile):
            known = None
        if str(known) != FORMAT:
            raise InputError(f"{self.path} is not a checkpoint. {advice}")
        if str(settings) != self._about["settings"]:
            raise InputError(f"{self.path} belongs to another fit: {settings}. {advice}")
        own = self._about["data"]
        if data.shape != np.shape(own) or not np.allclose(data, own, rtol=1e-8, atol=0):
            raise InputError(f"{self.path} belongs to other data. {advice}")
        for key, array in content.items():
            self._resumed.setdefault(key.rpartition("/")[0], []).append(array)
        for name, arrays in self._resumed.items():
            self._held[name] = (tuple(arrays.pop(0).tolist()), arrays.copy)
