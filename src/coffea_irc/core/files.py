"""Writing files so that a killed run leaves the old one or the new one, never half of either."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from coffea_irc.core.errors import IRCError

DATA = Path(__file__).parents[1] / "data"


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """A temporary path that takes the place of ``path`` if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def write_archive(
    path: str | Path, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Any]
) -> Iterator[zipfile.ZipFile]:
    """Write a zip file of a JSON header and ``.npy`` arrays, to which the block may add."""
    text = json.dumps({"format": f"coffea-irc {kind}", "version": version, **header, "arrays": list(arrays)}, indent=1)
    with atomic(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("header.json", text)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
        yield archive


def read_archive(archive: zipfile.ZipFile, kind: str, version: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header and arrays of :func:`write_archive`."""
    if damaged := archive.testzip():
        raise IRCError(f"its part {damaged} is damaged; copy the file again")
    header = json.loads(archive.read("header.json")) if "header.json" in archive.namelist() else {}
    if header.get("format") != f"coffea-irc {kind}":
        raise IRCError(f"this is not a {kind} saved by coffea-irc; check the path")
    if header["version"] > version:
        raise IRCError(f"this {kind} has format {header['version']}, newer than {version}; upgrade coffea-irc")
    return header, {name: np.load(archive.open(f"{name}.npy"), allow_pickle=False) for name in header["arrays"]}
