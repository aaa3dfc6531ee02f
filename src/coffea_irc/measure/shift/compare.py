"""Other samples as variations of a nominal one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.measure.histograms import Hists
from coffea_irc.measure.shift import binning, showers, targets
from coffea_irc.measure.shift.arguments import NOMINAL
from coffea_irc.measure.shift.result import ShiftResult, tag_histograms
from coffea_irc.measure.shift.samples import TOTAL
from coffea_irc.stats.tags import WEIGHT
from coffea_irc.taggers import identity


def compare(nominal: ShiftResult, others: Mapping[str, ShiftResult], *, reweight: str | None = None) -> ShiftResult:
    """The nominal result, with each of the other samples as a further variation, at the nominal thresholds.

    Its summary also has ``dependence``: the relative changes of efficiency, mistag rate and rejection, the resilience,
    and their total in quadrature.

    Args:
        nominal: A result of :func:`shift`.
        others: Those of independent samples, by name, with the same tagger, cuts, bins and working points.
        reweight: An axis with bins, such as ``"pt"``. In each class, the others are given the nominal spectrum in it.
    """
    _check(nominal, others, reweight)
    points = _working_points(nominal, others)
    own, weights = nominal.sums_at(points), [*nominal.settings["weights"], *others]
    emissions = nominal.emissions
    variations = [NOMINAL, *showers.slots(weights, nominal.settings["showers"], emissions)]

    def as_histograms(result: ShiftResult, sums: Array, names: list[str]) -> Hists:
        placed = np.zeros((len(variations), *sums.shape[1:]))
        placed[[variations.index(name) for name in names]] = sums
        return tag_histograms(variations[1:], points, result.hists["jets"].axes, placed)

    parts = [as_histograms(nominal, own, [x for x in variations if x not in others]) | {"jets": nominal.hists["jets"]}]
    for name, other in others.items():
        sums = other.sums_at(points, name)[:1] * [1, 1, 0]  # no jet is shared
        if reweight:
            factors = _factors(name, own, sums, 3 + nominal.settings["by"].index(reweight))
            sums = sums * factors ** np.array([1, 2, 2])
        # Adding the counts, as zeros, gives every histogram the same categories.
        parts.append(as_histograms(other, sums, [name]) | {"jets": other.hists["jets"] * 0})
    hists = {key: sum((part[key] for part in parts[1:]), parts[0][key]) for key in parts[0]}
    settings: dict[str, Any] = {
        "weights": weights,
        "samples": list(others),
        "reweight": reweight,
        "order": [*emissions, *points],
    }
    settings |= {"working_points": points, "efficiencies": None, "targets": nominal.settings["efficiencies"]}
    tables = {name: table for name, table in nominal.tables.items() if name != "cells"}
    counts = nominal.counts | {f"jets of {name}": other.cutflow["selected"] for name, other in others.items()}
    return replace(nominal, settings=nominal.settings | settings, hists=hists, tables=tables, counts=counts)


def _check(nominal: ShiftResult, others: Mapping[str, ShiftResult], reweight: str | None) -> None:
    if not (
        isinstance(others, Mapping) and others and all(isinstance(r, ShiftResult) for r in (nominal, *others.values()))
    ):
        raise IRCError('compare takes results of irc.shift: the nominal one, and the others as {"name": result}')
    for name, result in {NOMINAL: nominal, **others}.items():
        if not result.cutflow["selected"] or result.settings.get("samples"):
            raise IRCError(f"the sample {name!r} has no selected jet, or is itself a comparison")
        if cause := identity.difference(nominal.tagger, result.tagger):
            raise IRCError(f"the sample {name!r} has another tagger than the nominal one: they differ in {cause}")
        if changed := [key for key in ("cuts", "by", "bins") if result.settings[key] != nominal.settings[key]]:
            raise IRCError(f"the sample {name!r} differs from the nominal one in {', '.join(changed)}; run both alike")
        if len({r.settings["radius"] for r in (nominal, result)} - {None}) > 1:
            raise IRCError(f"the sample {name!r} has another radius than the nominal one; give both the same radius=")
        if len(nominal.classes()) > 1 and len(result.classes()) == 1:
            raise IRCError(f"the sample {name!r} has no labels, and the nominal one has; give it labels=")
    if taken := set(others) & {NOMINAL, TOTAL, *nominal.settings["weights"], *nominal.emissions}:
        raise IRCError(f"{taken.pop()!r} names another variation already; rename the sample")
    if reweight and (
        reweight not in nominal.settings["by"] or binning.is_category(nominal.hists["jets"].axes[reweight])
    ):
        raise IRCError(f"reweighting takes the spectrum from bins of {reweight!r}; give shift some (--by)")


def _working_points(nominal: ShiftResult, others: Mapping[str, ShiftResult]) -> dict[str, float | None]:
    """The nominal ones. Those of targets are found again, in gaps between the cells of all the samples."""
    points = {point["working_point"]: point["threshold"] for point in nominal.working_points()}
    tables = [result.tables.get("cells") for result in (nominal, *others.values())]
    if not all(tables):
        return points
    if np.isnan(np.array(list(points.values()))).any():
        raise IRCError("the nominal sample's weights cancel, so it has no thresholds; give more jets")
    cuts = targets.common_thresholds(
        [table for table in tables if table], nominal.aimed_at(), nominal.settings["efficiencies"]
    )
    return {name: nominal.sign * cut for name, cut in zip(points, cuts, strict=True)}


def _factors(name: str, nominal: Array, other: Array, axis: int) -> Array:
    """For each label and each bin of one axis, flow bins included. Both arrays are those of ``sums_at``."""

    def spectrum(sums: Array) -> Array:
        weights = sums[:1, :1, ..., WEIGHT : WEIGHT + 1]
        return weights.sum(axis=tuple(set(range(weights.ndim)) - {2, axis}), keepdims=True)

    wanted, present = spectrum(nominal), spectrum(other)
    has_class = present.any(axis=axis, keepdims=True)
    if ((wanted != 0) & (present <= 0) & has_class).any():
        raise IRCError(f"the sample {name!r} has no jets where the nominal one has some; use wider bins or a cut")
    return np.divide(wanted, present, out=np.zeros_like(wanted), where=present > 0)
