"""From what users type (files, globs, folders, URLs, coffea fileset JSON) to named datasets of files."""

from __future__ import annotations

import glob
import json
import os
import zipfile
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from coffea_irc.core.errors import FileError, reading
from coffea_irc.formats.request import Source
from coffea_irc.formats.table import FORMATS

DEFAULT_DATASET = "sample"
SUFFIXES = tuple(suffix for row in FORMATS for suffix in row.suffixes)


def expand(paths: Any) -> dict[str, list[Source]]:
    """Loose files form one dataset, and a fileset brings its own. A file counts once, under whatever names it has."""
    datasets: dict[str, list[Source]] = {}
    for path in map(str, [paths] if isinstance(paths, str | os.PathLike) else paths):
        found = _fileset(path) if path.lower().endswith(".json") else {DEFAULT_DATASET: _files(path, None)}
        for name, sources in found.items():
            datasets[name] = _distinct(datasets.get(name, []) + sources)
    if not datasets:
        raise FileError("no input files; name at least one")
    return datasets


def _distinct(sources: list[Source]) -> list[Source]:
    first: dict[Any, Source] = {}
    for source in sources:
        local = Path(source.path.removeprefix("file://"))
        # Links, soft and hard, share an inode.
        file = (local.stat().st_dev, local.stat().st_ino or local.resolve()) if local.exists() else source.path
        first.setdefault((file, source.tree, source.steps), source)
    steps: dict[Any, list[range]] = {}
    for (file, _, _), source in first.items():
        ordered = steps[file] = sorted([*steps.get(file, []), *source.steps], key=lambda step: step.start)
        if any(later.start < earlier.stop for earlier, later in pairwise(ordered)):
            raise FileError(f"{source.path}: the fileset's steps overlap, so rows would count twice")
    return list(first.values())


def _files(text: str, tree: str | None) -> list[Source]:
    if "://" in text:
        return [Source(text, tree)]
    path = Path(text).expanduser()
    is_pattern = not path.exists() and glob.escape(text) != text
    files = []
    for match in sorted(map(Path, glob.glob(str(path), recursive=True))) if is_pattern else [path]:  # noqa: PTH207
        files += _search(match) if match.is_dir() else [match]
    if not files:
        raise FileError(f"{text}: no file matches; a folder is searched for {', '.join(SUFFIXES)}")
    return [Source(os.path.abspath(file), tree) for file in files]  # noqa: PTH100  (links keep their names)


def _search(folder: Path) -> list[Path]:
    visible = (file for file in folder.rglob("*") if not any(part[0] == "." for part in file.relative_to(folder).parts))
    return sorted(
        file
        for file in visible
        if file.name.lower().endswith(SUFFIXES) and not file.is_dir() and not _is_other_npz(file)
    )


def _is_other_npz(file: Path) -> bool:
    """One without jets, such as a network that is kept beside its samples."""
    with suppress(zipfile.BadZipFile, OSError):  # to be reported when it is read
        if file.suffix.lower() == ".npz":
            with zipfile.ZipFile(file) as archive:
                return "X.npy" not in archive.namelist()
    return False


def _fileset(path: str) -> dict[str, list[Source]]:
    datasets = {}
    with reading(path):
        for name, entry in json.loads(Path(path).read_bytes()).items():
            files, tree = (entry["files"], entry.get("treename")) if isinstance(entry, dict) else (entry, None)
            if not isinstance(files, dict):
                files = dict.fromkeys([files] if isinstance(files, str) else files, tree)
            datasets[name] = [source for file, about in files.items() for source in _entry(file, about)]
            if not datasets[name]:
                raise FileError(f"{path}: the dataset {name!r} has no files; add some or remove it")
    return datasets


def _entry(file: str, about: Any) -> list[Source]:
    """``about`` is the tree's name or, after coffea's ``preprocess``, a record with the steps to take."""
    if not isinstance(about, dict):
        return _files(file, about)
    sources = _files(file, about.get("object_path"))
    if about.get("steps") is None:
        return sources
    steps = tuple(range(start, stop) for start, stop in np.reshape(about["steps"], (-1, 2)).tolist())
    return [replace(source, steps=steps or (range(0),)) for source in sources]
