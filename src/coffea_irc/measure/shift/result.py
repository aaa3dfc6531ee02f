"""Efficiencies, and their shifts under each variation."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import hist
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.measure import labels, ranked
from coffea_irc.measure.histograms import Hists, flag_axis, names_axis, with_sums
from coffea_irc.measure.result import Result, smallest
from coffea_irc.measure.shift import binning, samples, showers, targets
from coffea_irc.measure.shift.arguments import NOMINAL
from coffea_irc.measure.shift.curves import Curves, measured
from coffea_irc.measure.shift.words import shown_classes
from coffea_irc.measure.twice import Table
from coffea_irc.stats import dependence, tags
from coffea_irc.stats.shares import cancels
from coffea_irc.stats.tags import PRODUCT, SQUARE, WEIGHT


def tag_histograms(variations: Sequence[str], points: Iterable[str], of_jets: Sequence[Any], sums: Array) -> Hists:
    """From sums by variation (the nominal one first), working point, the jets' axes, and ``(before, after, 3)``."""
    axes = [
        names_axis("variation", "Variation", [NOMINAL, *variations]),
        names_axis("working_point", "Working point", points),
        *of_jets,
        flag_axis("before", "Tagged before"),
        flag_axis("after", "Tagged after"),
    ]
    hists = {"tags": with_sums(axes, sums), "products": hist.Hist(*axes)}
    hists["products"].view(flow=True)[...] = sums[..., PRODUCT].reshape(hists["tags"].axes.extent)
    return hists


class ShiftResult(Result):
    """Sums of weights by variation, working point, label, bin and tag."""

    kind = "shift"
    subsamples = (ranked.TABLE,)

    @classmethod
    def bounded(cls, name: str, table: Table) -> Table:
        """Scores are kept in cells, and the ranks and the Lund plane have random samples."""
        if name == ranked.TABLE:
            return smallest(table, ranked.SIZE)
        return showers.bounded(table) if name == showers.TABLE else targets.merged(table)

    def scaled_parts(self, factor: float) -> dict[str, Any]:
        """All but the counts of jets."""
        powers = {"tags": factor, "products": factor**2}
        tables = dict(self.tables)
        if "cells" in tables:
            tables["cells"] = tables["cells"] | {"sums": tables["cells"]["sums"] * [factor, factor**2, factor**2]}
        if showers.TABLE in tables:
            tables[showers.TABLE] = tables[showers.TABLE] | {"weight": tables[showers.TABLE]["weight"] * factor}
        return {"hists": {k: h * powers[k] if k in powers else h for k, h in self.hists.items()}, "tables": tables}

    @property
    def variations(self) -> list[str]:
        """The weights other than the nominal ones, then the emissions, then the shower weights if any jet has them."""
        return [*(self.settings["weights"] or ()), *self.emissions, *self.estimates]

    @property
    def estimates(self) -> list[str]:
        """The variations that come from the shower weights."""
        start = len(self.settings["weights"] or ())
        return self._slots[start + 1 : start + 3] if showers.TABLE in self.tables else []

    @property
    def emissions(self) -> list[str]:
        """The variations that change the jets."""
        return self.settings["order"][: len(self.settings["emissions"])]

    @property
    def _slots(self) -> list[str]:
        return showers.slots(self.settings["weights"] or (), self.settings["showers"], self.emissions)

    def classes(self) -> dict[str, int | slice]:
        """All jets, and any signal and background, by their position on the label axis."""
        return {"all": slice(None)} | dict(reversed(self._positions()[0].items()))

    def _positions(self) -> tuple[dict[str, int], str]:
        return labels.positions(self.counts, self.hists["jets"].values(flow=True).reshape(3, -1).sum(axis=1) > 0)

    def working_points(self) -> list[dict[str, Any]]:
        """Each one's ``working_point`` name, ``threshold``, which is None if each jet has its own, and ``target``."""
        wanted = self.settings["efficiencies"]
        if wanted is None:
            names = self.settings["order"][len(self.settings["emissions"]) :]
            cuts, wanted = [self.settings["working_points"][name] for name in names], self.settings.get("targets")
        else:
            names = [f"{100 * e:g}% {'signal ' * ('signal' in self.classes())}efficiency" for e in wanted]
            cuts = [self.sign * cut for cut in self._cuts]
        found = zip(names, cuts, wanted or [None] * len(names), strict=True)
        return [{"working_point": name, "threshold": cut, "target": target} for name, cut, target in found]

    def working_point(self, position: int) -> dict[str, Any]:
        """One of them."""
        points = self.working_points()
        if not (isinstance(position, int | np.integer) and -len(points) <= position < len(points)):
            raise IRCError(f"working_point is a position in the result's list of them, and there is no {position!r}")
        return points[position]

    @property
    def sign(self) -> int:
        """Times which the scores rise towards the signal."""
        return -1 if self.tagger["signal_is_low"] else 1

    def aimed_at(self) -> Array:
        """Which rows of the cells a target efficiency refers to."""
        label = self.tables["cells"]["0"]
        return label == labels.SIGNAL if "signal" in self.classes() else np.ones(len(label), bool)

    def tags(self) -> hist.Hist:
        """Weights by ``variation``, ``working_point``, ``label``, each of ``by``, and tag ``before`` and ``after``."""
        if not self.cutflow["selected"]:
            raise IRCError(f"no jet is selected, so there is no histogram. Cutflow: {self.cutflow}")
        names = [point["working_point"] for point in self.working_points()]
        slots = self._slots if self.estimates else self.variations
        rows = [0, *(1 + self._slots.index(name) for name in slots)]
        return tag_histograms(slots, names, self.hists["jets"].axes, self._sums[rows])["tags"]

    def lund_plane(self, working_point: int = 0, jets: str = "all") -> hist.Hist:
        """Each cell's part of the shift under ``fsr_up``, from at most 10,000 random jets of all classes.

        The outer cells also hold what lies beyond them. All are NaN where that shift is null. ``working_point`` is a
        position in the result's list.
        """
        if not self.estimates:
            raise IRCError(f"no jet of this result has shower weights. Cutflow: {self.cutflow}")
        point = self.working_point(working_point)
        plane = showers.lund_plane(self.tables[showers.TABLE], self._labels(jets), point, self.sign < 0)
        return plane * np.nan if np.isnan(self.curves(None, jets).shift[0, -1, working_point, 0]) else plane

    def _labels(self, jets: str) -> Array:
        if jets not in self.classes():
            raise IRCError(f"this result has the jets {list(self.classes())}, and no {jets!r}")
        return np.atleast_1d(np.arange(3)[self.classes()[jets]])

    @cached_property
    def _cuts(self) -> list[float]:
        table, wanted = self.tables.get("cells"), self.settings["efficiencies"]
        if table and not cancels(*table["sums"][self.aimed_at(), 0].sum(axis=0)[[WEIGHT, SQUARE]]):
            return targets.thresholds(table, self.aimed_at(), wanted)
        return [np.nan] * len(wanted)

    @cached_property
    def _sums(self) -> Array:
        return self.sums_at({point["working_point"]: point["threshold"] for point in self.working_points()})

    def sums_at(self, points: Mapping[str, Any], name: str = "") -> Array:
        """``(variations, working points, label, each axis, before, after, 3)``; ``name`` is for errors."""
        other = f"the sample {name!r} was not cut at the nominal thresholds; run it with working_points={dict(points)}"
        if self.settings["efficiencies"] is None:
            own = [p["working_point"] if p["threshold"] is None else p["threshold"] for p in self.working_points()]
            wanted = [key if cut is None else cut for key, cut in points.items()]
            if not set(wanted) <= set(own):
                raise IRCError(other)
            h, products = self.hists["tags"], self.hists["products"]
            sums = np.stack((h.values(flow=True), h.variances(flow=True), products.values(flow=True)), axis=-1)
            return sums if wanted == own else sums[:, [own.index(x) for x in wanted]]
        table, axes = self.tables["cells"], self.hists["jets"].axes
        cuts = [None if cut is None else self.sign * cut for cut in points.values()]
        if any(cut is None or ((table["low"] <= cut) & (cut < table["high"])).any() for cut in cuts):
            raise IRCError(other)
        index = [
            a.index(table[str(i)].tolist()) if binning.is_category(a) else table[str(i)] for i, a in enumerate(axes)
        ]
        weights = 1 + len(self._slots) - len(self.emissions)
        cells = np.ravel_multi_index(index, axes.extent), math.prod(axes.extent), weights
        found = np.stack(
            [targets.sums_above(table, cut, *cells) * np.isfinite(cut) for cut in cuts if cut is not None], axis=1
        )
        return found.reshape(*found.shape[:2], *axes.extent, 2, 2, 3)

    def curves(self, by: str | None = None, jets: str = "all") -> Curves:
        """Along the axis ``by``, for ``"all"`` jets, the ``"signal"`` or the ``"background"``."""
        counted = self.hists["jets"]
        if not self.cutflow["selected"]:
            raise IRCError(f"no jet is selected. Cutflow: {self.cutflow}")
        if by not in (None, *self.settings["by"]):
            raise IRCError(f"this result has the axes {self.settings['by']}, and no {by!r}")
        labelled = self._labels(jets)
        index, bins = zip(*binning.bins_of(counted.axes[by]), strict=True) if by else ((0,), (None,))

        def projected(values: Array, start: int, wanted: Array = labelled) -> Array:
            """The jets' axes begin at ``start``. Only ``by`` is kept, or one bin in its place."""
            others = tuple(start + i for i, name in enumerate(counted.axes.name) if name != by)
            values = values.take(wanted, axis=start).sum(axis=others)
            return (values if by else np.expand_dims(values, start)).take(index, axis=start)

        sums, weights = projected(self._sums, 2), 1 + len(self.settings["weights"])
        radiated = sums[len(sums) - len(self.emissions) :]
        reweighted = tags.reweighting_shift(np.broadcast_to(sums[0], sums[1:weights].shape), sums[1:weights])
        estimated = []
        if self.estimates:
            by_label = [projected(self._sums[weights : weights + 3], 2, label) for label in labelled[:, None]]
            estimated = [showers.shifts(sums[0], np.stack(by_label, axis=1))]
        shifts = np.concatenate((reweighted, tags.emission_shift(radiated), *estimated), axis=1)
        flips = np.full_like(shifts, np.nan)
        flips[:, weights - 1 : weights - 1 + len(radiated)] = tags.flips(radiated)
        counts = projected(counted.values(flow=True), 0).round().astype(np.int64)
        each = np.array(tags.efficiency(sums[:weights]))
        return Curves(list(bins), counts, each[:, 0], shifts, flips, each[:, 1:])

    def _entries(self) -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
        """For each working point, class and bin: the efficiency, and each variation's own numbers."""
        for jets in self.classes() if self.cutflow["selected"] else ():
            accuracies = self._accuracies(jets)
            for by in (None, *self.settings["by"]):
                curves = self.curves(by, jets)
                for i, point in enumerate(self.working_points()):
                    for j, edges in enumerate(curves.bins):
                        head = point | {"jets": jets, "bin": {by: edges} if by else {}, "count": curves.counts[j]}
                        head["efficiency"] = measured(curves.efficiency[:, i, j])
                        yield head, list(self._varied(curves, i, j, accuracies))

    def _varied(self, curves: Curves, point: int, place: int, accuracies: dict[str, Any]) -> Iterator[dict[str, Any]]:
        for k, name in enumerate(self.variations):
            entry: dict[str, Any] = {"variation": name, "shift": measured(curves.shift[:, k, point, place])}
            if name in self.settings["emissions"]:
                entry["flips"] = measured(curves.flips[:, k, point, place])
            if name in accuracies:
                known = curves.efficiency[0, point, place], entry["shift"]["value"]
                entry["shift"]["accuracy"] = dependence.accuracy(*known, **accuracies[name])
            yield entry

    def _accuracies(self, jets: str) -> dict[str, Any]:
        """The terms of each estimate's accuracy."""
        if not self.estimates:
            return {}
        kind = "mixed" if self._may_be_mixed(jets) else "one class"
        return dict.fromkeys(self.estimates, self.settings["showers"]["accuracy"][kind])

    def _may_be_mixed(self, jets: str) -> bool:
        """Whether any of these jets is neither signal nor background."""
        if jets != "all":
            return False
        counted = self.hists["jets"].values(flow=True)[labels.NEITHER].any()
        return bool(counted) and labels.NEITHER not in self.classes().values()

    def _dependence(self, by: str | None) -> Iterator[dict[str, Any]]:
        curves = {jets: self.curves(by, jets) for jets in self.classes()}
        return samples.entries(curves, self.settings["samples"], self.working_points(), by)

    def _numbers(self) -> dict[str, Any]:
        entries, scores = list(self._entries()), self.tables.get(ranked.TABLE)
        compared: dict[str, Any] = {}
        if others := self.settings.get("samples"):
            compared["samples"] = {name: self.counts[f"jets of {name}"] for name in others}
            compared["dependence"] = [entry for by in (None, *self.settings["by"]) for entry in self._dependence(by)]
        return compared | {
            "working_points": self.working_points(),
            "efficiencies": [head for head, _ in entries],
            "shifts": [{"variation": None} | head | own for head, varied in entries for own in varied],
            "rank_shifts": {name: ranked.rank_shift(scores, i) for i, name in enumerate(self.emissions) if scores},
            "emptied_jets": {name: self.counts.get(f"emptied by {name}", 0) for name in self.settings["emissions"]},
            "notes": list(filter(None, [self._positions()[1], *self._notes()])),
        }

    def _notes(self) -> Iterator[str]:
        may_be_mixed = any(map(self._may_be_mixed, shown_classes(self.classes())))
        yield from showers.notes(self.cutflow, self.estimates, may_be_mixed=may_be_mixed)
        if self.settings["efficiencies"] and self.cutflow["selected"]:
            reached = self.curves(None, "signal" if "signal" in self.classes() else "all").efficiency[..., 0]
            for target, value, error in zip(self.settings["efficiencies"], *reached, strict=True):
                if abs(value - target) > max(error, 0.002):
                    yield f"The scores crowd at the target of {100 * target:g}%: the nearest efficiency is {value:.1%}."
        if count := self.counts.get("stored at -10 or -1"):
            yield f"{count:,} stored scores are -10 or -1, and count as such. If they mark unscored jets, mask them."
