"""From what users type (files, globs, folders, URLs, coffea fileset JSON) to named datasets of files."""

from __future__ import annotations

import glob
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coffea_irc.core.errors import FileError, reading

DEFAULT_DATASET = "sample"
SUFFIXES = (".lhe", ".lhe.gz", ".lhef", ".parquet", ".pq", ".root", ".h5", ".hdf5")


@dataclass(frozen=True, slots=True)
class Source:
    """A file or URL and, if the user named one, its tree."""

    path: str
    tree: str | None = None


def expand(paths: Any) -> dict[str, list[Source]]:
    """Loose files form one dataset, and a fileset brings its own. A file named twice in a dataset counts once."""
    datasets: dict[str, list[Source]] = {}
    for path in map(str, [paths] if isinstance(paths, str | os.PathLike) else paths):
        found = _fileset(path) if path.lower().endswith(".json") else {DEFAULT_DATASET: _files(path, None)}
        for name, sources in found.items():
            datasets[name] = list(dict.fromkeys(datasets.get(name, []) + sources))
    if not datasets:
        raise FileError("no input files; name at least one")
    return datasets


def _files(text: str, tree: str | None) -> list[Source]:
    if "://" in text:
        return [Source(text, tree)]
    path = Path(text).expanduser()
    is_pattern = not path.exists() and glob.escape(text) != text
    files = []
    for match in sorted(map(Path, glob.glob(str(path), recursive=True))) if is_pattern else [path]:  # noqa: PTH207
        inside = (
            file for file in match.rglob("*") if not any(part[0] == "." for part in file.relative_to(match).parts)
        )
        files += (
            sorted(f for f in inside if f.name.lower().endswith(SUFFIXES) and not f.is_dir())
            if match.is_dir()
            else [match]
        )
    if not files:
        raise FileError(f"{text}: no file matches; a folder is searched for {', '.join(SUFFIXES)}")
    return [Source(os.path.abspath(file), tree) for file in files]  # noqa: PTH100  (links keep their names)


def _fileset(path: str) -> dict[str, list[Source]]:
    datasets = {}
    with reading(path):
        fileset = json.loads(Path(path).read_bytes())
        for name, entry in fileset.items():
            files, tree = (entry["files"], entry.get("treename")) if isinstance(entry, dict) else (entry, None)
            trees = (
                files if isinstance(files, dict) else dict.fromkeys([files] if isinstance(files, str) else files, tree)
            )
            # dataset_tools.preprocess replaces each tree's name by a record.
            trees = {file: t.get("object_path") if isinstance(t, dict) else t for file, t in trees.items()}
            datasets[name] = [source for file, t in trees.items() for source in _files(file, t)]
            if not datasets[name]:
                raise FileError(f"{path}: the dataset {name!r} has no files; add some or remove it")
    return datasets
