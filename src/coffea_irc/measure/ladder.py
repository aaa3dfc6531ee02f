"""The emissions that a probe walks down, and what is kept of the changes that they cause."""

from __future__ import annotations

import hist
import numpy as np

from coffea_irc.core.jets import Array, Jets
from coffea_irc.measure.measurement import Hists, bin_of, fill, member_axis, names_axis
from coffea_irc.radiation.inject import Emitter
from coffea_irc.stats.quantiles import change_axis

MANY = 10
VARIANTS = {"soft": ("one", "many"), "collinear": ("hard", "any", "leading")}
SCALES = {
    "soft": (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10, 1e-12),
    "collinear": (0.05, 0.02, 1e-2, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10, 1e-12, 0.0),
}
# A jet is stuck at a depth if its change there is no smaller than at a scale 100 times as large.
DEPTHS = {1e-8: 1e-6, 1e-12: 1e-10}
STUCK = 0.9
EVIDENCE = ("stuck", "earlier", "noise")
GROUPS = 16  # of jets, for jackknife errors
PER_DECADE = 3


def emit(emitter: Emitter, variant: str, scale: Array | float) -> Jets:
    """One soft particle or many, or the split of a hard particle, of any, or of all the leading ones."""
    if variant in VARIANTS["soft"]:
        return emitter.soft(scale, MANY if variant == "many" else 1)
    return emitter.split(scale, variant)


def histograms(limit: str, members: int) -> Hists:
    """Unweighted, since weights can cancel or hide a plateau."""
    member = member_axis(members)
    scale = names_axis("scale", "Momentum fraction" if limit == "soft" else "Angle", (f"{s:g}" for s in SCALES[limit]))
    depth = names_axis("depth", "Scale", (f"{d:g}" for d in DEPTHS))
    group = hist.axis.Integer(0, GROUPS, name="group", label="Group of jets", flow=False)
    variant = names_axis("variant", "Emission", VARIANTS[limit])
    evidence = names_axis("evidence", "Quantity", EVIDENCE)
    return {
        f"{limit}_change": hist.Hist(member, variant, scale, change_axis((-40, -20, 2), (-20, 8, 10), (8, 30, 2))),
        f"{limit}_sums": hist.Hist(member, variant, scale, group, storage=hist.storage.Weight()),
        # So wide that no choice of units reaches its ends.
        f"{limit}_evidence": hist.Hist(member, depth, evidence, change_axis((-100, 100, PER_DECADE))),
        f"{limit}_noise": hist.Hist(member, depth, storage=hist.storage.Weight()),
    }


def record(hists: Hists, limit: str, change: Array, nudged: Array, groups: Array) -> None:
    """Fill from signed changes ``(variants, scales, jets, members)``, and those of the nudged jets at each depth."""
    variant, scale, _, member = np.ix_(*map(np.arange, change.shape))
    size = abs(change)
    fill(hists[f"{limit}_change"], member, variant, scale, bin_of(hists[f"{limit}_change"].axes["change"], size))
    fill(hists[f"{limit}_sums"], member, variant, scale, groups[:, None], weight=size)
    evidence = hists[f"{limit}_evidence"]
    for i, (depth, before) in enumerate(DEPTHS.items()):
        here, earlier = (change[:, SCALES[limit].index(s)] for s in (depth, before))
        stuck = np.where(abs(here) >= STUCK * abs(earlier), abs(here), 0)
        noise = abs(nudged[:, i] - here)
        for k, values in enumerate((stuck, abs(earlier), noise)):
            # A jet counts once, by the variant that moves it most.
            fill(evidence, member[0, 0], i, k, bin_of(evidence.axes["change"], values.max(axis=0)))
        fill(hists[f"{limit}_noise"], member[0, 0], i, weight=noise.mean(axis=0))
