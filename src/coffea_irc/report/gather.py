"""Saved results, sorted into those that add and those that stand side by side."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from coffea_irc.core.errors import reading
from coffea_irc.formats.sources import DEFAULT_DATASET
from coffea_irc.measure.result import Result
from coffea_irc.measure.storage import FILE_NAME, load_result
from coffea_irc.report.contents import dataset_of
from coffea_irc.report.folder import SUMMARY


def gather(paths: Sequence[Path]) -> dict[str, list[Result]]:
    """Results are added where kind, dataset, collection and tagger have the same names."""
    sums: dict[tuple[str, ...], Result] = {}
    for listed, place in _places(paths):
        result = load_result(place)
        key = (
            listed or dataset_of(result),
            "".join(result.provenance["collections"]),
            result.tagger["name"],
            result.kind,
        )
        with reading(place):
            sums[key] = sums[key] + result if key in sums else result
    datasets: dict[str, list[Result]] = {}
    for (dataset, collection, *_), result in sums.items():
        if len({c for d, c, *_ in sums if d == dataset}) > 1:
            dataset = collection if dataset == DEFAULT_DATASET and collection else f"{dataset} {collection}".strip()
        datasets.setdefault(dataset, []).append(result)
    return datasets


def _places(paths: Sequence[Path]) -> Iterator[tuple[str | None, Path]]:
    """Each saved result, with the dataset that a folder of several lists it under."""
    for path in paths:
        if (path / SUMMARY).exists() and not (path / FILE_NAME).exists():
            with reading(path / SUMMARY):
                entries = [
                    (e["dataset"], path / e["folder"]) for e in json.loads((path / SUMMARY).read_bytes())["results"]
                ]
            yield from entries
        else:
            yield None, path
