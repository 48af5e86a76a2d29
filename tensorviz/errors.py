"""The error that users can mend, and the checks that raise it."""

import re
from collections.abc import Iterable, Mapping
from importlib import import_module
from numbers import Integral
from types import ModuleType
from typing import Any, TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause and the cure."""


class Ambiguous(InputError):
    """A file can be read in more than one way, so the user has to choose."""

    def __init__(self, message: str, names: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.names = list(names)


def optional(module: str, extra: str) -> ModuleType:
    """Import what an extra installs, or say how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'This needs {module}. In the tensorviz folder, run: pip install ".[{extra}]"'
        ) from error


def whole_number(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if most is not None and int(value) > most:
        raise InputError(f"{name} can be at most {most:,}, not {int(value):,}.")
    return int(value)


def look_up(kind: str, name: Any, table: Mapping[str, T]) -> T:
    if not isinstance(name, str) or name not in table:
        raise InputError(f"There is no {kind} {name!r}. Choose from: {', '.join(table)}.")
    return table[name]


def counts_in(name: str, text: str) -> list[int]:
    """The numbers in "3", "1-8" or "2,4,6-8"."""
    plain = text.replace(" ", "").replace("–", "-")
    if not re.fullmatch(r"\d{1,4}(-\d{1,4})?(,\d{1,4}(-\d{1,4})?)*", plain):
        raise InputError(f"{name} must be a number or a range such as 1-8, not {text!r}.")
    spans = [sorted(map(int, part.split("-"))) for part in plain.split(",")]
    return [count for span in spans for count in range(span[0], span[-1] + 1)]
