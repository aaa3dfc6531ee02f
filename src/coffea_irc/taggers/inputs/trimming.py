"""Running a point-cloud model in batches, without its padding where that has been seen to change nothing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.randomness import mix
from coffea_irc.taggers.composed import Inputs, Model
from coffea_irc.taggers.inputs.cloud import Cloud
from coffea_irc.taggers.inputs.tables import Table
from coffea_irc.taggers.models.arrays import ArrayModel, agree

Tables = Mapping[str, Table]
FLOORS = (1, 9, 17, 33, 65)  # a network over k neighbours needs k + 1 points
NEVER = np.iinfo(np.int32).max
WORTH_CHECKING = 8  # jets


class CloudInputs(Inputs):
    """The arrays of a cloud, made anew for every version of a jet."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud, self.columns, self.code, self.intrinsic = cloud, cloud.columns, cloud.code, cloud.intrinsic

    def check(self, jets: Jets) -> None:
        """That of the cloud."""
        self.cloud.check(jets)

    def through(self, model: Model, versions: Iterator[Jets]) -> Array:
        """``(versions, jets, outputs)``. Below the model's resolution, versions of a jet are one and the same input."""
        assert isinstance(model, ArrayModel)
        jets = next(versions)
        first = self.cloud.tables(jets, model.floats)
        with model.running():
            trimmer = Trimmer.checked(model, first, jets.counts)
            outputs = [trimmer(first, np.arange(len(jets)))]
            keys: list[Array] = []
            for version in versions:
                tables = self.cloud.tables(version, model.floats)
                keys = [*(keys or [_hashes(first)]), _hashes(tables)]
                same = np.array(keys[:-1]) == keys[-1]
                found = np.array(outputs)[same.argmax(axis=0), np.arange(len(jets))]
                if len(new := np.flatnonzero(~same.any(axis=0))):
                    found[new] = trimmer(tables, new)
                outputs.append(found)
        return np.array(outputs)


def _hashes(tables: Tables) -> Array:
    keys: Array = np.zeros(1, np.uint64)
    for table in tables.values():
        keys = mix(keys) ^ table.hashes()
    return keys


@dataclass(frozen=True, slots=True)
class Trimmer:
    """Cuts the ``trimmed`` inputs to each jet's length, but to no less than ``floor``."""

    model: ArrayModel
    trimmed: tuple[str, ...] = ()
    floor: int = NEVER

    @staticmethod
    def checked(model: ArrayModel, tables: Tables, counts: Array) -> Trimmer:
        """The one with the lowest floor that leaves the outputs of a few of these jets alone."""
        names = tuple(name for name, t in tables.items() if t.is_listed and np.array_equal(t.counts, counts))
        untrimmed = Trimmer(model, names)
        longest = min((tables[name].group.length for name in names), default=0)
        if len(counts) < WORTH_CHECKING or not model.trims or _has_own_lengths(tables) or counts.min() + 1 >= longest:
            return untrimmed
        rows = np.unique(np.argsort(counts, kind="stable")[[0, len(counts) // 4, len(counts) // 2]])
        padded = untrimmed(tables, rows)
        # A probability that has reached 0 or 1 would hide any change in the logit behind it.
        if not (((padded > 1e-30) & (padded < 0.99)) | (padded < 0) | (padded > 1)).any(axis=1).all():
            return untrimmed
        # Shorter versions hardly occur, and a length that no jet here has tried is not vouched for.
        for floor in sorted({max(floor, int(counts.min()) + 1) for floor in FLOORS}):
            trimmer = replace(untrimmed, floor=floor)
            with suppress(Exception):  # a model that takes only longer inputs says so by failing
                if floor < longest and agree(np.concatenate([trimmer(tables, row) for row in rows[:, None]]), padded):
                    return trimmer
        return untrimmed

    def __call__(self, tables: Tables, rows: Array) -> Array:
        """The outputs for the given rows. Jets of like length are run together."""
        lengths = np.array([self._lengths(name, table)[rows] for name, table in tables.items()])
        order = np.lexsort(lengths[::-1])
        changes = np.flatnonzero(np.diff(lengths[:, order]).any(axis=0)) + 1
        alike = np.split(order, changes) if self.model.calls_are_cheap or _has_own_lengths(tables) else [order]
        size, outputs = self.model.batch, []
        for batch in chain.from_iterable(np.split(part, range(size, len(part), size)) for part in alike):
            longest = zip(tables.items(), lengths[:, batch].max(axis=1), strict=True)
            outputs.append(self.model({name: table.padded(rows[batch], length) for (name, table), length in longest}))
        return np.concatenate(outputs)[np.argsort(order)]

    def _lengths(self, name: str, table: Table) -> Array:
        if name not in self.trimmed or self.floor == NEVER:
            return np.clip(table.counts, table.group.shortest, table.group.length)
        # One empty slot stays: a maximum over all slots sees it, though only in some jets.
        return np.minimum(np.maximum(table.counts + 1, self.floor), table.group.length)


def _has_own_lengths(tables: Tables) -> bool:
    """Whether the model is defined on each jet at its own length, as CMS's are."""
    return any(table.group.shortest < table.group.length for table in tables.values())
