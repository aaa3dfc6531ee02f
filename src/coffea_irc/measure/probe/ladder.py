"""The curve of the change against the scale of the emission."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import hist
import numpy as np

from coffea_irc.core.jets import Array
from coffea_irc.measure.histograms import Hists, bin_of, change_axis, fill, member_axis, names_axis, sums, weighted
from coffea_irc.measure.probe.limits import LIMITS
from coffea_irc.measure.probe.scorer import Scorer
from coffea_irc.stats.exponent import exponent
from coffea_irc.stats.quantiles import log_edges, quantile

GROUPS = 16  # of jets, for jackknife errors
MIN_EFFECTIVE = 8  # jets that a mean must rest on to enter the exponent's fit
CLEAR = 10  # times the noise floor
HAIR = 1e-5  # of the largest mean change


def histograms(members: int) -> Hists:
    """Unweighted, since weights can cancel or hide a plateau."""
    group = hist.axis.Integer(0, GROUPS, name="group", label="Group of jets", flow=False)
    change = change_axis(log_edges((-40, -20, 2), (-20, 8, 10), (8, 30, 2)))
    hists = {"jets": hist.Hist(group)}
    for name, limit in LIMITS.items():
        variant = names_axis("variant", "Emission", [limit.emission.__name__])
        scale = names_axis("scale", "Momentum fraction, or angle", (f"{s:g}" for s in limit.ladder))
        hists[f"{name}_change"] = hist.Hist(member_axis(members), variant, scale, change)
        hists[f"{name}_sums"] = weighted(member_axis(members), variant, scale, group)
    return hists


def record(hists: Hists, scorer: Scorer) -> None:
    """Add a block."""
    group = (scorer.emitter.keys % np.uint64(GROUPS)).astype(np.int64)
    fill(hists["jets"], group=group)
    for name, limit in LIMITS.items():
        size = abs(np.array([scorer.after(limit.emission(scale)) for scale in limit.ladder]) - scorer.before)
        scale, _, member = np.indices(size.shape, sparse=True)
        where = {"member": member, "variant": 0, "scale": scale}
        fill(hists[f"{name}_change"], **where, change=bin_of(hists[f"{name}_change"].axes["change"], size))
        fill(hists[f"{name}_sums"], size, **where, group=group[:, None])


@dataclass(frozen=True, slots=True)
class Curve:
    """One limit's histograms, read by their own axes."""

    hists: Hists
    limit: str

    @property
    def scales(self) -> Array:
        """Falling."""
        return np.array([float(label) for label in self.hists[f"{self.limit}_sums"].axes["scale"]])

    def numbers(self, floor: float, plateau: float) -> dict[str, Any]:
        """At each scale. A jet is affected if its change is clear of the noise ``floor``, or near the ``plateau``."""
        totals, change = self.hists[f"{self.limit}_sums"], self.hists[f"{self.limit}_change"]
        jets, variants = max(self.hists["jets"].sum(), 1), list(totals.axes["variant"])
        mean, mean_square = (x / (jets * len(variants)) for x in sums(totals, "member", "scale"))
        spectrum, edges = sums(change, "scale", "change")[0], change.axes["change"].edges
        clear = np.fmin(CLEAR * floor, np.sqrt(floor * plateau))
        first = max(int(np.searchsorted(edges, clear, side="right")), 1) + 1
        by_variant = sums(totals, "variant", "scale")[0] / (jets * len(mean))
        return {
            "scales": self.scales,
            "mean": mean.mean(axis=0),
            "mean_error": np.sqrt(np.maximum(mean_square - mean**2, 0).mean(axis=0) / jets),
            "mean_by_variant": dict(zip(variants, by_variant, strict=True)),
            "quantiles": {f"{q:g}": quantile(spectrum, edges, q) for q in (0.5, 0.9, 0.99)},
            "affected": spectrum[:, first:].sum(axis=1) / np.maximum(spectrum.sum(axis=1), 1),
        }

    def exponent(self, floor: float) -> tuple[float, float]:
        """From the scales at which the mean is clear of the noise ``floor`` and rests on enough jets."""
        h, jets = self.hists[f"{self.limit}_sums"], self.hists["jets"].values()
        total, squares = sums(h, "member", "scale")
        effective = np.divide(total**2, squares, out=np.zeros_like(total), where=squares > 0).mean(axis=0)
        mean = total.mean(axis=0) / max(jets.sum() * len(h.axes["variant"]), 1)
        # A few jets are enough if they are the same few at every scale.
        usable = (effective >= min(MIN_EFFECTIVE, effective[0] / 2)) & (mean > CLEAR * floor)
        usable &= self.scales < 0.1  # no power holds at the size of the jet itself
        # Where some jets no longer move at all and the rest by a hair, the inputs are below float32's resolution.
        spectrum = sums(self.hists[f"{self.limit}_change"], "scale", "change")[0]
        moving = spectrum[:, 2:].sum(axis=1) / spectrum.sum(axis=1)
        usable &= (moving > 0.99) | (mean > HAIR * mean.max() * moving)
        return exponent(self.scales, sums(h, "scale", "group")[0], jets, usable, effective)

    def saved_floor(self) -> float:
        """The noise floor of a result in format 1, which kept the noise as a histogram."""
        noise = self.hists[f"{self.limit}_evidence"][{"evidence": "noise"}]
        return float(np.max(quantile(sums(noise, "depth", "change")[0], noise.axes["change"].edges, 0.9)))
