"""What a measurement returns: histograms and tables that add, with the record of what made them."""

from __future__ import annotations

import json
import math
from abc import ABC, abstractmethod
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, Self

import hist
import numpy as np
import uhi.io.zip

from coffea_irc.core.errors import IRCError
from coffea_irc.core.files import write_archive
from coffea_irc.measure import closure, twice
from coffea_irc.measure.histograms import packed, unpacked
from coffea_irc.measure.kinds import part
from coffea_irc.measure.labels import BY_LABEL
from coffea_irc.measure.migrations import VERSION, upgraded
from coffea_irc.measure.twice import Table
from coffea_irc.taggers import identity


def plain(value: Any) -> Any:
    """``value`` in the types of strict JSON, with None for NaN and infinities."""
    if value is None or type(value) in (str, int):
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def normalised(settings: dict[str, Any]) -> dict[str, Any]:
    """Settings as they come back from a file, so that saved and fresh results compare equal."""
    return json.loads(json.dumps(plain(settings)))


def smallest(table: Table, size: int) -> Table:
    """The rows with the smallest ``key``, one for each: the same for any chunking."""
    rows = np.unique(table["key"], return_index=True)[1][:size]
    return {name: column[rows] for name, column in table.items()}


@dataclass(frozen=True, eq=False, repr=False)
class Result(ABC):
    """A coffea accumulator. Its numbers follow from what it holds, and from no table in the code.

    Attributes:
        tagger: Its name, its identity, and what the figures need to know of it.
        settings: Those of the measurement.
        cutflow: Events, jets, each reason for leaving a jet out, and the jets selected.
        hists: Name to ``hist.Hist``.
        tables: Columns about single jets.
        provenance: Datasets, collections, classes, versions, devices, files, skipped files, and the settings that were
            left at a default: a sorted list of each.
        counts: Other numbers that add.
    """

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type[Result]]] = {}
    files: ClassVar[tuple[str, ...]] = ()  # that write_files may write
    subsamples: ClassVar[tuple[str, ...]] = ()  # tables that stand for all jets, and so are void if a part lacks them
    __array_ufunc__ = None  # so that a NumPy number times a result comes here

    tagger: dict[str, Any]
    settings: dict[str, Any]
    cutflow: dict[str, int]
    hists: dict[str, hist.Hist]
    tables: dict[str, Table] = field(default_factory=dict)
    provenance: dict[str, list[str]] = field(default_factory=dict)
    counts: dict[str, float] = field(default_factory=dict)

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Result.kinds[cls.kind] = cls
            cls.__module__ = cls.__module__.removesuffix(".result")  # pickles name the folder, which never moves

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.tagger['name']!r} on {self.cutflow['selected']} jets>"

    def _repr_html_(self) -> str | None:
        if not self.cutflow["selected"]:
            return None
        account = part(self.kind, "words").account(self.summary())
        return account.tables[0].as_html(account.headline)

    def _parts(self) -> dict[str, Any]:
        return {"kind": self.kind} | {f.name: getattr(self, f.name) for f in fields(self)}

    def __getstate__(self) -> dict[str, Any]:
        return self._parts() | {"version": VERSION, "hists": {name: packed(h) for name, h in self.hists.items()}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        hists = {name: unpacked(h) if isinstance(h, dict) else h for name, h in state["hists"].items()}
        # Format 1 pickled its attributes alone.
        state = upgraded({"kind": self.kind, "version": 1} | state | {"hists": hists})
        self.__dict__.update({f.name: state[f.name] for f in fields(self)})

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, Result):
            return NotImplemented
        self._check_alike(other)
        provenance = {key: sorted({*items, *other.provenance[key]}) for key, items in self.provenance.items()}
        if len(provenance["collections"]) > 1:
            raise IRCError(f"results on different jets do not add: {' and '.join(provenance['collections'])}")
        if len(provenance["classes"]) > 1 and not set(provenance["classes"]) <= set(BY_LABEL):
            raise IRCError(f"results of different classes do not add: {'; '.join(provenance['classes'])}")
        cutflow, counts = _added(self.cutflow, other.cutflow), _added(self.counts, other.counts)
        closure.refuse_poor(counts, self.tagger["name"])
        # With no jet to score, a function may not have shown how many members it has.
        if not (self.cutflow["selected"] and other.cutflow["selected"]):
            filled = self if self.cutflow["selected"] else other
            return replace(filled, cutflow=cutflow, counts=counts, provenance=provenance)
        if "jets" not in self.tables and self.cutflow == other.cutflow and self.hists == other.hists:
            raise IRCError("these two results are the same, so their jets would count twice")  # format 1 knows no jets
        try:
            hists = {name: h + other.hists[name] for name, h in self.hists.items() if name in other.hists}
        except ValueError as error:
            raise IRCError(f"results with different axes do not add ({error}); run them with one version") from None
        tables = self.joined(self.tables, other.tables)
        for name in set(self.subsamples) & (self.tables.keys() ^ other.tables.keys()):
            del tables[name]
        tagger = identity.common(self.tagger, other.tagger)
        return type(self)(tagger, self.settings, cutflow, hists, tables, provenance, counts)

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented  # sum() starts from 0

    def __mul__(self, factor: Any) -> Self:
        """As if every weight had been multiplied by it. Verdicts, ranks and counts of jets are not weighted."""
        factor = factor.item() if isinstance(factor, np.ndarray) and not factor.ndim else factor
        if not isinstance(factor, Real):
            return NotImplemented
        if not math.isfinite(factor):
            raise IRCError(f"a result cannot be scaled by {factor}; check the cross section and the sum of weights")
        k = float(factor)
        counts = {
            name: k * count if name in ("sum_of_weights", "weight") else count for name, count in self.counts.items()
        }
        return replace(self, counts=counts, **self.scaled_parts(k))

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> Self:
        return self * (1 / divisor)

    def scaled_parts(self, factor: float) -> dict[str, Any]:
        """Its ``hists`` and ``tables``, with their weights multiplied."""
        powers = {"weight": factor, "variance": factor**2}
        tables = {
            name: {key: powers[key] * column if key in powers else column for key, column in table.items()}
            for name, table in self.tables.items()
        }
        hists = {name: h * factor if self.is_weighted(name) else h for name, h in self.hists.items()}
        return {"hists": hists, "tables": tables}

    def is_weighted(self, name: str) -> bool:
        """Whether this histogram holds the jets' weights."""
        return self.hists[name].storage_type is hist.storage.Weight

    @property
    def sum_of_weights(self) -> float:
        """Of all the events that were passed in, before any cut of ours, whether or not they have a jet."""
        if self.counts.get("events summed") != self.cutflow["events"]:
            raise IRCError(
                "this result does not know its events' weights: they were given per jet, or the events without a jet "
                "are lost, as in a table from irc.read, or it was saved by 0.1.0. Add up the weights yourself"
            )
        return self.counts["sum_of_weights"]

    def _check_alike(self, other: Result) -> None:
        if self.kind != other.kind:
            raise IRCError(f"a {self.kind} result does not add to a {other.kind} result")
        if cause := identity.difference(self.tagger, other.tagger):
            names = f"{self.tagger['name']!r} and {other.tagger['name']!r}"
            raise IRCError(f"results of different taggers do not add: {names} differ in {cause}")
        if self.settings.keys() != other.settings.keys():
            raise IRCError(f"one of these results was saved before the present {self.kind} existed; run it again")
        changed = [key for key in self.settings if self.settings[key] != other.settings[key]]
        # A setting that comes from the jets stays open in a result that has none.
        for empty in (result for result in (self, other) if not result.cutflow["selected"]):
            changed = [key for key in changed if empty.settings.get(key) is not None]
        if changed:
            sides = (
                f"{str(r.settings[changed[0]])[:100]}{''.join(f' for {file}' for file in r.provenance['files'][:1])}"
                for r in (self, other)
            )
            raise IRCError(
                f"results with different settings do not add; they differ in {', '.join(changed)}: "
                f"{', and '.join(sides)}"
                + "; make them datasets of a fileset, or pass --nominal-only"
                * (changed == ["weights"])
            )

    @classmethod
    def joined(cls, a: dict[str, Table], b: dict[str, Table]) -> dict[str, Table]:
        """Two sets of tables as one."""
        tables = a | b
        for name in a.keys() & b.keys():
            if name == "jets":
                tables[name] = twice.joined(a[name], b[name])
            else:
                tables[name] = cls.bounded(name, {key: np.concatenate((a[name][key], b[name][key])) for key in a[name]})
        return tables

    @classmethod
    def bounded(cls, name: str, table: Table) -> Table:
        """What is kept of a table. It must not depend on the order in which rows came."""
        return table

    def summary(self) -> dict[str, Any]:
        """The numbers, as a plain dict: the content of ``summary.json``. What cannot be measured is None."""
        tagger = {key: value for key, value in self.tagger.items() if key not in identity.PRIVATE}
        head = {"kind": self.kind, "tagger": tagger, "members": self.tagger["members"], "cutflow": self.cutflow}
        head["sum_of_weights"] = None
        with suppress(IRCError):
            head["sum_of_weights"] = self.sum_of_weights
        head |= closure.summary(self.counts, self.tagger["name"])
        return plain(head | self._numbers() | {"settings": self.settings, "provenance": self.provenance})

    @abstractmethod
    def _numbers(self) -> dict[str, Any]: ...

    def write_files(self, folder: Path) -> None:  # noqa: B027
        """Add to a report's folder what only this kind has."""

    def save(self, path: str | Path) -> None:
        """Write a zip file of JSON and plain arrays, atomically. :func:`coffea_irc.load_result` reads it."""
        header = {key: value for key, value in self._parts().items() if key != "tables"}
        arrays = {f"{name}/{key}": column for name, table in self.tables.items() for key, column in table.items()}
        with write_archive(path, "result", VERSION, header | {"hists": list(self.hists)}, arrays) as archive:
            for name, h in self.hists.items():
                uhi.io.zip.write(archive, f"hists/{name}", h)


def _added(a: dict[str, Any], b: dict[str, Any]) -> dict[str, Any]:
    total = Counter(a)
    total.update(b)
    return dict(total)
