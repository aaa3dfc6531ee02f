"""The exceptions that users see."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class IRCError(ValueError):
    """Bad input or a misbehaving tagger. The message names the cause and what to do."""


class FileError(IRCError):
    """An input file that cannot be read: the only kind of error that a run may skip."""


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Name ``path`` in whatever goes wrong while it is read; each library fails in a way of its own."""
    try:
        yield
    except FileError:
        raise
    except IRCError as error:
        raise FileError(f"{path}: {error}") from error
    except FileNotFoundError as error:
        raise FileError(f"{path}: no such file; check the path") from error
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        raise FileError(f"{path}: cannot be read ({cause}). If it is damaged or cut short, copy it again") from error


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise IRCError(f'{module} is missing; in a clone of coffea-irc run: pip install ".[{extra}]"') from error
