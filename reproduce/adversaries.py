"""Ten taggers of provable status, each aimed at a weak point of the verdict's test; in the form of zoo.py."""

import awkward as ak
import ml_dtypes
import numpy as np
from zoo import SAFE, UNSAFE, Net, builtin, centred, count, from_axis, mass, padded, rare


def invariants(jets):
    """A small power of the pairs' Minkowski products in float32, which blows rounding up, and one way only."""
    p = ak.values_astype(ak.zip({"x": jets.px, "y": jets.py, "z": jets.pz, "t": jets.E}), "f4")
    a, b = ak.unzip(ak.cartesian([p, p]))
    product = abs(a["t"] * b["t"] - a["x"] * b["x"] - a["y"] * b["y"] - a["z"] * b["z"])
    return ak.sum(a["t"] * b["t"] * (product / (a["t"] * b["t"])) ** 0.2, axis=1) / ak.sum(p["t"], axis=1) ** 2


def eight_bits(jets):
    """An EFN whose activations have 255 levels."""
    net, (z, x, _) = Net(np.float32), padded(jets)
    h = np.round(127 * net.dense(np.round(127 * net.dense(3 * x, 0)) / 127, 1)) / 127
    return net.head(np.round(127 * net.pool(z, h)) / 127)


def annulus(jets):
    return ak.sum((from_axis(jets) > 0.5) & (from_axis(jets) < 0.51), axis=1)


def median_distance(jets):
    _, x, mask = padded(jets)
    return np.nanmedian(np.where(mask, np.hypot(*x.T).T, np.nan), axis=1).astype(ml_dtypes.bfloat16)


def lopsided(jets):
    """Collinear pairs in which one has under a tenth of the other's pT, and neither is very soft."""
    a, b = ak.unzip(ak.combinations(jets[jets.pt > 1], 2))
    return ak.sum((a.deltaR(b) < 1e-7) & (b.pt < 0.1 * a.pt), axis=1)


def hidden(jets):
    """The fault is in the jets whose scores are tiny, beneath the rounding of the others."""
    efn = Net(np.float32).efn(jets)
    return np.where(rare(jets, 0.15), 1e-20 * (efn + 0.01 * count(jets)), efn)


ADVERSARIES = {
    "Minkowski products to the power 0.2, float32": (invariants, SAFE, SAFE),
    "two slow powers that cancel near 1e-5": (lambda j: builtin("e2(0.1)")(j) - 3 * builtin("e2(0.2)")(j), SAFE, SAFE),
    "a score that swings with every 10 MeV of mass": (lambda j: np.sin(300 * mass(j)), SAFE, SAFE),
    "EFN with 8-bit activations": (eight_bits, SAFE, SAFE),
    "a logarithmic fall, 1 / ln² z": (
        lambda j: mass(j) + ak.sum(1 / np.log(centred(j)[0] / 2) ** 2, axis=1),
        SAFE,
        UNSAFE,
    ),
    "count in a ring 0.01 wide": (lambda j: mass(j) + annulus(j), UNSAFE, UNSAFE),
    "a fault that the nudge scrambles": (lambda j: mass(j) + np.sin(1e3 * mass(j) + count(j)), UNSAFE, UNSAFE),
    "median distance, bfloat16": (median_distance, UNSAFE, UNSAFE),
    "only lopsided splittings": (lambda j: mass(j) + lopsided(j), SAFE, UNSAFE),
    "a fault only where scores are 1e-20": (hidden, UNSAFE, UNSAFE),
}
