"""The exceptions that users see."""

from __future__ import annotations

import gzip
import importlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class IRCError(ValueError):
    """Bad input or a misbehaving tagger. The message names the cause and what to do."""


class FileError(IRCError):
    """An input file that cannot be read: the only kind of error that a run may skip."""


def unreadable(path: object, error: BaseException) -> FileError:
    """``error`` in plain words, with the file's name; each library fails in a way of its own."""
    if isinstance(error, IRCError):
        return FileError(f"{path}: {error}")
    if isinstance(error, FileNotFoundError):
        return FileError(f"{path}: no such file; check the path")
    cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
    # Only a checksum or an early end shows damage. A library also fails on sound files that it does not understand.
    if isinstance(error, EOFError | zlib.error | gzip.BadGzipFile):
        return FileError(f"{path}: is damaged or cut short ({cause}); copy it again")
    return FileError(f"{path}: cannot be read ({cause})")


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Name ``path`` in whatever goes wrong while it is read."""
    try:
        yield
    except FileError:
        raise
    except Exception as error:
        raise unreadable(path, error) from error


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise IRCError(f'{module} is missing; in a clone of coffea-irc run: pip install ".[{extra}]"') from error
