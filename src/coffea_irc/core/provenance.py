"""What made a file or a result: versions and digests."""

from __future__ import annotations

import hashlib
import json
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any


@cache
def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:  # absent, or installed under another name, as tensorflow-cpu is
        return "unknown"


__version__ = _version("coffea-irc")


def versions(*packages: str) -> dict[str, str]:
    """Installed versions of coffea-irc and the given packages."""
    return {name: _version(name) for name in ("coffea-irc", *packages)}


def digest_of(*parts: Any) -> str:
    """SHA-256 of bytes and of plain values."""
    sha = hashlib.sha256()
    for part in parts:
        sha.update(part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode())
    return sha.hexdigest()
