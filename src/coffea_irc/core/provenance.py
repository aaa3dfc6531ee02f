"""What made a file."""

from __future__ import annotations

from functools import cache
from importlib.metadata import version

_version = cache(version)
__version__ = _version("coffea-irc")


def versions(*packages: str) -> dict[str, str]:
    """Installed versions of coffea-irc and the given packages."""
    return {name: _version(name) for name in ("coffea-irc", *packages)}
