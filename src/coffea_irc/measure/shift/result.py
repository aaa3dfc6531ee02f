"""Efficiencies, and their shifts under each variation."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import hist
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.measure import labels
from coffea_irc.measure.histograms import Hists, flag_axis, names_axis, with_sums
from coffea_irc.measure.result import Result
from coffea_irc.measure.shift import binning, targets
from coffea_irc.measure.shift.arguments import NOMINAL
from coffea_irc.measure.twice import Table
from coffea_irc.stats import tags
from coffea_irc.stats.shares import cancels
from coffea_irc.stats.tags import PRODUCT, SQUARE, WEIGHT


def tag_histograms(axes: Sequence[Any], sums: Array) -> Hists:
    """From sums that lie along these axes, flow bins included, and then ``(before, after, 3)``."""
    axes = [*axes, flag_axis("before", "Tagged before"), flag_axis("after", "Tagged after")]
    hists = {"tags": with_sums(axes, sums), "products": hist.Hist(*axes)}
    hists["products"].view(flow=True)[...] = sums[..., PRODUCT].reshape(hists["tags"].axes.extent)
    return hists


@dataclass(frozen=True, slots=True)
class Curves:
    """The numbers of one class of jets along one axis, or in the one bin of all its jets. Each is a value and an error.

    Attributes:
        bins: Each one's edges or category.
        efficiency: ``(2, working points, bins)``.
        shift: ``(2, variations, working points, bins)``, without the nominal one; and so is ``flips``.
    """

    bins: list[Any]
    counts: Array
    efficiency: Array
    shift: Array
    flips: Array


class ShiftResult(Result):
    """Sums of weights by variation, working point, label, bin and tag."""

    kind = "shift"

    @classmethod
    def bounded(cls, name: str, table: Table) -> Table:
        """Scores are kept in cells."""
        return targets.merged(table)

    def scaled_parts(self, factor: float) -> dict[str, Any]:
        """All but the counts of jets."""
        powers = {"tags": factor, "products": factor**2}
        tables = dict(self.tables)
        if "cells" in tables:
            tables["cells"] = tables["cells"] | {"sums": tables["cells"]["sums"] * [factor, factor**2, factor**2]}
        return {"hists": {k: h * powers[k] if k in powers else h for k, h in self.hists.items()}, "tables": tables}

    @property
    def variations(self) -> list[str]:
        """The weights other than the nominal ones, then the emissions."""
        return [*(self.settings["weights"] or ()), *self.settings["order"][: len(self.settings["emissions"])]]

    def classes(self) -> dict[str, int | slice]:
        """All jets, and any signal and background, by their position on the label axis."""
        filled = self.hists["jets"].values(flow=True).reshape(3, -1).sum(axis=1) > 0
        return {"all": slice(None)} | dict(reversed(labels.positions(self.counts, filled)[0].items()))

    def working_points(self) -> list[dict[str, Any]]:
        """Each one's ``working_point`` name, ``threshold``, which is None if each jet has its own, and ``target``."""
        wanted = self.settings["efficiencies"]
        if wanted is None:
            names = self.settings["order"][len(self.settings["emissions"]) :]
            return [
                {"working_point": x, "threshold": self.settings["working_points"][x], "target": None} for x in names
            ]
        sign = -1 if self.tagger["signal_is_low"] else 1
        found = zip(wanted, self._cuts, strict=True)
        of = "signal " * ("signal" in self.classes())
        return [
            {"working_point": f"{100 * e:g}% {of}efficiency", "threshold": sign * cut, "target": e} for e, cut in found
        ]

    def tags(self) -> hist.Hist:
        """Weights by ``variation``, ``working_point``, ``label``, each of ``by``, and tag ``before`` and ``after``."""
        if not self.cutflow["selected"]:
            raise IRCError(f"no jet is selected, so there is no histogram. Cutflow: {self.cutflow}")
        return self._hists["tags"]

    @cached_property
    def _cuts(self) -> list[float]:
        table, wanted = self.tables.get("cells"), self.settings["efficiencies"]
        if table:
            among = table["0"] == labels.SIGNAL if "signal" in self.classes() else np.ones(len(table["0"]), bool)
            if not cancels(*table["sums"][among, 0].sum(axis=0)[[WEIGHT, SQUARE]]):
                return targets.thresholds(table, among, wanted)
        return [np.nan] * len(wanted)

    @cached_property
    def _hists(self) -> Hists:
        if self.settings["efficiencies"] is None:
            return self.hists
        table, axes = self.tables["cells"], self.hists["jets"].axes
        index = [
            a.index(table[str(i)].tolist()) if binning.is_category(a) else table[str(i)] for i, a in enumerate(axes)
        ]
        cell, cells = np.ravel_multi_index(index, axes.extent), math.prod(axes.extent)
        weights = 1 + len(self.settings["weights"])
        sums = [targets.sums_above(table, cut, cell, cells, weights) * np.isfinite(cut) for cut in self._cuts]
        variation = names_axis("variation", "Variation", [NOMINAL, *self.variations])
        point = names_axis("working_point", "Working point", (p["working_point"] for p in self.working_points()))
        return tag_histograms([variation, point, *axes], np.stack(sums, axis=1))

    @cached_property
    def _sums(self) -> Array:
        h = self.tags()
        return np.stack((h.values(flow=True), h.variances(flow=True), self._hists["products"].values(flow=True)), -1)

    def curves(self, by: str | None = None, jets: str = "all") -> Curves:
        """Along the axis ``by``, for ``"all"`` jets, the ``"signal"`` or the ``"background"``."""
        counted = self.hists["jets"]
        if by not in (None, *self.settings["by"]) or jets not in self.classes():
            raise IRCError(f"this result has the axes {self.settings['by']} and the jets {list(self.classes())}")
        wanted = np.isin(np.arange(3), np.arange(3)[self.classes()[jets]])
        index, bins = zip(*binning.bins_of(counted.axes[by]), strict=True) if by else ((0,), (None,))

        def projected(values: Array, start: int) -> Array:
            """The jets' axes begin at ``start``. Only ``by`` is kept, or one bin in its place."""
            others = tuple(start + i for i, name in enumerate(counted.axes.name) if name != by)
            values = values.compress(wanted, axis=start).sum(axis=others)
            return (values if by else np.expand_dims(values, start)).take(index, axis=start)

        sums, weights = projected(self._sums, 2), 1 + len(self.settings["weights"])
        nominal = np.broadcast_to(sums[0], sums[1:weights].shape)
        shifts = tags.reweighting_shift(nominal, sums[1:weights]), tags.emission_shift(sums[weights:])
        flips = np.concatenate((np.full_like(shifts[0], np.nan), tags.flips(sums[weights:])), axis=1)
        counts = projected(counted.values(flow=True), 0).round().astype(np.int64)
        return Curves(list(bins), counts, np.array(tags.efficiency(sums[0])), np.concatenate(shifts, axis=1), flips)

    def _entries(self) -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
        """For each working point, class and bin: the efficiency, and each variation's own numbers."""
        for jets in self.classes() if self.cutflow["selected"] else ():
            for by in (None, *self.settings["by"]):
                curves = self.curves(by, jets)
                for i, point in enumerate(self.working_points()):
                    for j, edges in enumerate(curves.bins):
                        head = point | {"jets": jets, "bin": {by: edges} if by else {}, "count": curves.counts[j]}
                        varied = [
                            {"variation": name, "shift": _measured(curves.shift[:, k, i, j])}
                            | (
                                {"flips": _measured(curves.flips[:, k, i, j])}
                                if name in self.settings["emissions"]
                                else {}
                            )
                            for k, name in enumerate(self.variations)
                        ]
                        yield head | {"efficiency": _measured(curves.efficiency[:, i, j])}, varied

    def _numbers(self) -> dict[str, Any]:
        entries = list(self._entries())
        filled = self.hists["jets"].values(flow=True).reshape(3, -1).sum(axis=1) > 0
        return {
            "working_points": self.working_points(),
            "efficiencies": [head for head, _ in entries],
            "shifts": [{"variation": None} | head | own for head, varied in entries for own in varied],
            "emptied_jets": {name: self.counts.get(f"emptied by {name}", 0) for name in self.settings["emissions"]},
            "notes": list(filter(None, [labels.positions(self.counts, filled)[1], *self._notes()])),
        }

    def _notes(self) -> Iterator[str]:
        if self.settings["efficiencies"] and self.cutflow["selected"]:
            reached = self.curves(None, "signal" if "signal" in self.classes() else "all").efficiency[..., 0]
            for target, value, error in zip(self.settings["efficiencies"], *reached, strict=True):
                if abs(value - target) > max(error, 0.002):
                    yield f"The scores crowd at the target of {100 * target:g}%: the nearest efficiency is {value:.1%}."
        if count := self.counts.get("stored at -10 or -1"):
            yield f"{count:,} stored scores are -10 or -1, and count as such. If they mark unscored jets, mask them."


def _measured(pair: Array) -> dict[str, float]:
    value, error = pair.tolist()
    return {"value": value, "error": error}
