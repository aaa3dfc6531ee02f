"""The results in whatever a processor has returned, each with a name of its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from coffea_irc.core.errors import IRCError
from coffea_irc.formats.sources import DEFAULT_DATASET
from coffea_irc.measure.result import Result


@dataclass(frozen=True, slots=True)
class Entry:
    """What a report calls a result, and the ``keys`` that lead to it."""

    dataset: str
    tagger: str
    kind: str
    keys: tuple[str, ...] = field(default=(), compare=False)

    @property
    def names(self) -> dict[str, str]:
        """As the summary lists them."""
        return {"dataset": self.dataset, "tagger": self.tagger, "kind": self.kind}


def dataset_of(result: Result) -> str:
    """The name of the dataset, or datasets, that a result records."""
    return " + ".join(result.provenance["datasets"]) or DEFAULT_DATASET


def contents(output: Any) -> dict[Entry, Result]:
    """A result's dataset is named for the keys that lead to it. Anything else, such as a histogram, is passed over."""
    found = [([key for key, _ in groupby(path)], result) for path, result in _walk(output, ())]
    if not found:
        raise IRCError(
            f"there is no result of coffea-irc in this {type(output).__name__}; compute it first if it is lazy"
        )
    # A key on the way to all of several results, such as "irc", tells none of them apart.
    shared = set.intersection(*(set(path) for path, _ in found))
    entries: dict[Entry, Result] = {}
    for path, result in found:
        keys = [key for key in path if key not in shared or key in result.provenance["datasets"]] or path
        dataset = " / ".join(keys) or dataset_of(result)
        entry, copy = Entry(dataset, result.tagger["name"], result.kind, tuple(keys)), 1
        while entry in entries:
            entry, copy = replace(entry, dataset=f"{dataset} ({copy + 1})"), copy + 1
        entries[entry] = result
    return entries


def _walk(output: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Result]]:
    if isinstance(output, Result):
        yield path, output
    elif isinstance(output, Mapping):
        for key, value in output.items():
            yield from _walk(value, (*path, *map(str, key if isinstance(key, tuple) else [key])))
    elif isinstance(output, list | tuple):
        for value in output:
            yield from _walk(value, path)
