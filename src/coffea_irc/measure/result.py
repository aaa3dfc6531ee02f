"""What a measurement returns: histograms that add, with the record of what made them."""

from __future__ import annotations

import json
import math
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import hist
import numpy as np
import uhi.io.zip

from coffea_irc.core.errors import IRCError
from coffea_irc.core.files import write_archive
from coffea_irc.core.jets import Array
from coffea_irc.taggers.base import same_tagger

VERSION = 1
Table = dict[str, Array]


def plain(value: Any) -> Any:
    """``value`` in the types of strict JSON, with None for NaN and infinities."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True, eq=False, repr=False)
class Result(ABC):
    """A coffea accumulator.

    Attributes:
        tagger: Its name, its identity, and what the figures need to know of it.
        settings: Those of the measurement.
        cutflow: Events, jets, each reason for leaving a jet out, and the jets selected.
        hists: Name to ``hist.Hist``.
        tables: Columns about single jets.
        provenance: Versions, devices, files and skipped files: a sorted list of each.
    """

    kind: ClassVar[str]
    table_sizes: ClassVar[dict[str, int]] = {}

    tagger: dict[str, Any]
    settings: dict[str, Any]
    cutflow: dict[str, int]
    hists: dict[str, hist.Hist]
    tables: dict[str, Table] = field(default_factory=dict)
    provenance: dict[str, list[str]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.tagger['name']!r} on {self.cutflow['selected']} jets>"

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, Result):
            return NotImplemented
        if self.kind != other.kind:
            raise IRCError(f"a {self.kind} result does not add to a {other.kind} result")
        if not same_tagger(self.tagger, other.tagger):
            names = f"{self.tagger['name']!r} and {other.tagger['name']!r}"
            raise IRCError(f"results of different taggers do not add: {names} differ in name, bytes or scores")
        if changed := [key for key, value in self.settings.items() if value != other.settings.get(key)]:
            raise IRCError(f"results with different settings do not add; they differ in {', '.join(changed)}")
        cutflow = Counter(self.cutflow)
        cutflow.update(other.cutflow)
        provenance = {key: sorted({*items, *other.provenance[key]}) for key, items in self.provenance.items()}
        # With no jet to score, a function may not have shown how many members it has.
        if not (self.cutflow["selected"] and other.cutflow["selected"]):
            return replace(self if self.cutflow["selected"] else other, cutflow=dict(cutflow), provenance=provenance)
        hists = {name: h + other.hists[name] for name, h in self.hists.items()}
        tables = {name: self.joined(name, [table, other.tables[name]]) for name, table in self.tables.items()}
        return replace(self, cutflow=dict(cutflow), hists=hists, tables=tables, provenance=provenance)

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented  # sum() starts from 0

    @classmethod
    def joined(cls, name: str, parts: list[Table]) -> Table:
        """Tables as one. A bounded one keeps the rows with the smallest ``key``: the same for any chunking."""
        table = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        if name not in cls.table_sizes:
            return table
        keep = np.argsort(table["key"], kind="stable")[: cls.table_sizes[name]]
        return {key: column[keep] for key, column in table.items()}

    def summary(self) -> dict[str, Any]:
        """The numbers, as a plain dict: the content of ``summary.json``. What cannot be measured is None."""
        tagger = {key: value for key, value in self.tagger.items() if key != "fingerprint"}
        head = {"kind": self.kind, "tagger": tagger, "members": self.tagger["members"], "cutflow": self.cutflow}
        return plain(head | self._numbers() | {"settings": self.settings, "provenance": self.provenance})

    @abstractmethod
    def _numbers(self) -> dict[str, Any]: ...

    def save(self, path: str | Path) -> None:
        """Write a zip file of JSON and plain arrays, atomically. :func:`coffea_irc.load_result` reads it."""
        header = {key: getattr(self, key) for key in ("kind", "tagger", "settings", "cutflow", "provenance")}
        arrays = {f"{name}/{key}": column for name, table in self.tables.items() for key, column in table.items()}
        with write_archive(path, "result", VERSION, header | {"hists": list(self.hists)}, arrays) as archive:
            for name, h in self.hists.items():
                uhi.io.zip.write(archive, f"hists/{name}", h)


def normalised(settings: dict[str, Any]) -> dict[str, Any]:
    """Settings as they come back from a file, so that saved and fresh results compare equal."""
    return json.loads(json.dumps(plain(settings)))
