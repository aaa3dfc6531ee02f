"""Taggers whose IRC status can be proved, as ``name: (function, soft verdict, collinear verdict)``.

The networks have fixed random weights. Each rounds its inputs and every layer's output to its precision, and adds in
float32, as accelerators do. A verdict of None depends on the sample, and is not judged.
"""

from functools import cache, partial

import awkward as ak
import fastjet
import ml_dtypes
import numpy as np
from scipy.special import expit

import coffea_irc as irc

SAFE, UNSAFE = "safe", "unsafe"
PRECISIONS = {"float32": np.float32, "float16": np.float16, "bfloat16": ml_dtypes.bfloat16}
WIDTH = 16


def centred(jets):
    """pT fractions, and positions about the pT centroid."""
    z = jets.pt / ak.sum(jets.pt, axis=1)
    eta, phi = (x - ak.sum(z * x, axis=1) for x in (jets.eta, jets.deltaphi(ak.sum(jets, axis=1))))
    return z, eta, phi


def padded(jets, length=None):
    """``z``, ``(eta, phi)`` and the mask, as long as the longest jet unless a length cuts them."""
    length = length or int(ak.max(ak.num(jets)))
    z, eta, phi = (ak.fill_none(ak.pad_none(x, length, clip=True), 0).to_numpy() for x in centred(jets))
    return z, np.stack([eta, phi], axis=-1), np.arange(length) < ak.num(jets).to_numpy()[:, None]


@cache
def weights(layer, inputs, outputs):
    rng = np.random.default_rng(layer)
    return (2 * rng.normal(size=(inputs, outputs)) / inputs**0.5).astype("f4"), rng.normal(0, 0.3, outputs).astype("f4")


class Net:
    def __init__(self, dtype):
        self.dtype = dtype

    def round(self, x):
        return np.asarray(x).astype(self.dtype).astype("f4")

    def dense(self, x, layer, outputs=WIDTH):
        kernel, bias = weights(layer, x.shape[-1], outputs)
        return self.round(np.tanh(self.round(self.round(x) @ self.round(kernel) + bias)))

    def head(self, pooled):
        return self.round(expit(2 * self.dense(self.dense(pooled, 8) / 2, 9, 1)[:, 0]))

    def pool(self, share, h):
        return self.round((self.round(share)[..., None] * h).sum(axis=1))

    def efn(self, jets, length=None):
        """Linear in each pT, and continuous in the angles: safe. Cut at a length, a splitting evicts a particle."""
        z, x, _ = padded(jets, length)
        return self.head(self.pool(z, self.dense(self.dense(3 * x, 0), 1)))

    def pfn(self, jets):
        """Every particle counts alike, however soft."""
        z, x, mask = padded(jets)
        h = self.dense(self.dense(np.concatenate([3 * x, 5 * z[..., None]], axis=-1), 2), 1)
        return self.head(self.pool(mask / 100, h))

    def attention(self, jets, weighted=True):
        """With ln z added to each key's logit, every sum over particles is linear in pT: safe."""
        z, x, mask = padded(jets)
        h = self.dense(3 * x, 0, 8)
        with np.errstate(divide="ignore"):
            bias = self.round(np.log(z if weighted else 1.0 * mask))
        scores = np.exp(self.round(self.dense(h, 3, 4) @ self.dense(h, 4, 4).transpose(0, 2, 1) + bias[:, None]))
        mixed = self.round(scores / scores.sum(axis=-1, keepdims=True)) @ h
        return self.head(self.pool(z, self.dense(h + mixed, 5)))

    def graph(self, jets, neighbours=None):
        """Messages from within a smooth radius, weighted by pT, are safe. Those from k nearest neighbours are not."""
        z, x, mask = padded(jets)
        x, z = self.round(x), self.round(z)
        apart = (x[:, :, None, 0] - x[:, None, :, 0]) ** 2 + (x[:, :, None, 1] - x[:, None, :, 1]) ** 2
        h = self.dense(3 * x, 0, 8)
        if neighbours:
            apart = np.where(mask[:, None], apart, np.inf)
            nearest = np.argpartition(apart, neighbours, axis=-1)[..., : neighbours + 1]
            mean = h[np.arange(len(h))[:, None, None], nearest].mean(axis=2)
            message = 10 * (mean - h)
        else:
            message = self.round(np.exp(-apart / 0.04) * z[:, None]) @ h - h
        return self.head(self.pool(z, self.dense(np.concatenate([h, message], axis=-1), 6)))


def in_batches(function, size=64):
    def batched(jets):
        return np.concatenate([function(jets[i : i + size]) for i in range(0, len(jets), size)])

    return batched


def mass(jets):
    return ak.sum(jets, axis=1).mass.to_numpy()


def from_axis(jets):
    return jets.deltaR(ak.sum(jets, axis=1))


def pairs(jets):
    """The product of pT fractions and the distance, for each pair."""
    a, b = ak.unzip(ak.combinations(ak.zip(dict(zip("zxy", centred(jets), strict=True))), 2))
    return a.z * b.z, np.hypot(a.x - b.x, a.y - b.y)


def clustered(jets, algorithm, radius):
    """FastJet's rapidity needs an energy no lower than the momentum, which float32 files do not keep to."""
    sound = ak.zip(
        {"px": jets.px, "py": jets.py, "pz": jets.pz, "E": np.maximum(jets.E, jets.p)}, with_name="Momentum4D"
    )
    return fastjet.ClusterSequence(sound, fastjet.JetDefinition(algorithm, radius))


def subjets(jets, radius=0.2, least=0.05):
    found = clustered(jets, fastjet.kt_algorithm, radius).inclusive_jets()
    return found[found.pt > least * ak.sum(jets.pt, axis=1)]


def soft_drop_mass(jets):
    return clustered(jets, fastjet.cambridge_algorithm, 10.0).exclusive_jets_softdrop_grooming(1, 1.0, 0.1).msoftdrop


def forest(*features):
    """A hundred stumps on float32 features: piecewise constant, and as safe as its features."""
    rng = np.random.default_rng(0)
    which, cut, leaf = rng.integers(len(features), size=100), rng.uniform(0.3, 1.7, 100), rng.normal(0, 0.2, 100)

    def score(jets):
        x = np.stack([np.asarray(feature(jets), "f4") / typical for feature, typical in features], axis=1)
        return expit(((x[:, which] > cut) * leaf).sum(axis=1))

    return score


def rare(jets, share=0.08):
    return (ak.sum(jets, axis=1).phi > (1 - 2 * share) * np.pi).to_numpy()


def count(jets):
    return ak.num(jets).to_numpy()


def soft_pairs(jets):
    """Close pairs of particles that are both far softer than any real one."""
    a, b = ak.unzip(ak.combinations(jets[jets.pt < 1e-4], 2))
    return ak.sum(a.deltaR(b) < 1e-5, axis=1)


def builtin(name):
    return lambda jets: irc.load_tagger(name)(jets)[:, 0]


girth, tau32, sum_z2 = builtin("girth"), builtin("tau32"), builtin("sum-z2")
SAFE_FEATURES = ((mass, 170), (girth, 0.17), (builtin("e2(2)"), 0.04))

ZOO = {}
for precision, dtype in PRECISIONS.items():
    net = Net(dtype)
    ZOO |= {
        f"EFN, {precision}": (net.efn, SAFE, SAFE),
        f"PFN, {precision}": (net.pfn, UNSAFE, UNSAFE),
        f"EFN on the leading 40, {precision}": (partial(net.efn, length=40), SAFE, UNSAFE),
        f"energy-weighted attention, {precision}": (in_batches(net.attention), SAFE, SAFE),
        f"plain attention, {precision}": (in_batches(partial(net.attention, weighted=False)), UNSAFE, UNSAFE),
        f"radius graph, {precision}": (in_batches(net.graph), SAFE, SAFE),
        f"kNN graph, {precision}": (in_batches(partial(net.graph, neighbours=3)), UNSAFE, UNSAFE),
    }
ZOO |= {
    "EFN on the leading 96, float32": (partial(Net(np.float32).efn, length=96), SAFE, UNSAFE),
    "PFN saturated to 1e-24": (lambda j: np.float32(1e-24) * Net(np.float32).pfn(j), UNSAFE, UNSAFE),
    "mass": (mass, SAFE, SAFE),
    "mass in float32": (lambda j: mass(ak.values_astype(j, "f4")), SAFE, SAFE),
    "soft-drop mass": (soft_drop_mass, SAFE, SAFE),
    "trimmed mass": (lambda j: mass(subjets(j)), SAFE, SAFE),
    "pT in a cone": (lambda j: ak.sum(j.pt[from_axis(j) < 0.2], axis=1), SAFE, SAFE),
    "pT in a cone about the hardest particle": (lambda j: ak.sum(j.pt[j.deltaR(j[:, 0]) < 0.1], axis=1), SAFE, UNSAFE),
    "subjets above 5% of the pT": (lambda j: ak.num(subjets(j)), SAFE, SAFE),
    "all subjets": (lambda j: ak.num(subjets(j, least=0)), UNSAFE, SAFE),
    "tau32": (tau32, SAFE, SAFE),
    "one neuron on pixels": (builtin("pixels"), SAFE, SAFE),
    "BDT on safe features": (forest(*SAFE_FEATURES), SAFE, SAFE),
    "BDT with the multiplicity": (forest(*SAFE_FEATURES, (count, 80)), UNSAFE, UNSAFE),
    "slow: theta^0.1": (builtin("e2(0.1)"), SAFE, SAFE),
    "slow: z^0.1": (lambda j: ak.sum(centred(j)[0] ** 0.1, axis=1), SAFE, UNSAFE),
    "plateau under theta^0.1": (lambda j: builtin("e2(0.1)")(j) + 0.02 * sum_z2(j), SAFE, UNSAFE),
    "plateau under z^0.1": (lambda j: ak.sum(centred(j)[0] ** 0.1, axis=1) + 1e-3 * count(j), UNSAFE, UNSAFE),
    "pT above 1 GeV": (lambda j: ak.sum(j.pt[j.pt > 1], axis=1), SAFE, UNSAFE),
    "rare: 8% of jets": (lambda j: mass(j) + rare(j) * count(j), UNSAFE, UNSAFE),
    "rare, in a bfloat16 network": (
        lambda j: Net(ml_dtypes.bfloat16).efn(j) + 0.005 * rare(j) * count(j),
        UNSAFE,
        UNSAFE,
    ),
    "faint: 1e-6 of the multiplicity": (lambda j: mass(j) + 1e-6 * count(j), UNSAFE, UNSAFE),
    "faint, in a float32 network": (lambda j: Net(np.float32).efn(j) + 1e-6 * count(j), UNSAFE, UNSAFE),
    "local: count near the hardest": (lambda j: mass(j) + ak.sum(j.deltaR(j[:, 0]) < 0.003, axis=1), UNSAFE, UNSAFE),
    "local: soft count near the axis": (
        lambda j: mass(j) + ak.any((from_axis(j) < 0.002) & (j.pt < 1e-4), axis=1),
        UNSAFE,
        None,
    ),
    "nested: close soft pairs": (lambda j: mass(j) + soft_pairs(j), UNSAFE, None),
    "largest distance": (builtin("max-distance"), UNSAFE, SAFE),
}

# The built-in observables.
TEXTBOOK = {  # soft and collinear exponents; 0 is a plateau
    "mass": (1, 2),
    "girth": (1, 2),
    "e2(0.5)": (1, 0.5),
    "e2": (1, 1),
    "e2(2)": (1, 2),
    "pixels": (1, 1),
    "sum-z2": (1, 0),
    "leading-fraction": (1, 0),
    "max-distance": (0, 1),
    "multiplicity": (0, 0),
}
