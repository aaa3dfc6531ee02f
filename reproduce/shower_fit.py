"""Fit the bundled model of the shower weights. It needs PyTorch and Delphes, and takes about 40 minutes.

coffea-irc generate showers --only 'fit-*'
python reproduce/shower_fit.py

The samples' wide jets are clustered again at four radii, as particles and after two detectors. A group is one process,
level, radius and bin of pT. First a classifier of the three values of alpha_s, with a free normalisation in each
group, learns to describe the splittings. Then it is fitted to the groups' true shifts of many cuts, and to
the likelihood of QCD jets. That is a compromise: the best weights for a mixture of quarks and gluons give neither of
them its own shift, and the best for each change the mixture.
"""

from collections import defaultdict
from dataclasses import dataclass

import awkward as ak
import fastjet
import numpy as np
import torch
from detector import LEVELS, particles_of
from scipy.special import ndtri
from scipy.stats import rankdata
from torch import nn

import coffea_irc as irc
from coffea_irc.core.boundary import as_jets
from coffea_irc.core.jets import offsets_of, pt_of, ranges
from coffea_irc.radiation import lund, showers
from coffea_irc.samples.generate import manifest
from coffea_irc.samples.splits import cached
from coffea_irc.taggers import observables

VARIATIONS = ("fsr-down", "nominal", "fsr-up")
RADII = (0.4, 0.6, 0.8, 1.0)
PT_EDGES, LEFT_OUT = (190, 300, 480, 850, 1400, 2200), (780, 920)  # the paper's window is left out
# A step takes one group of each. The mixture counts most, since it gives the mistag rates.
STEP = ("top", "top", "w", "z", "z110", "z160", "quark", "gluon", "qcd", "qcd", "qcd")
CUTS = np.array([0.03, 0.15, 0.5, 0.85, 0.97], np.float32)
WINDOWS = ((0, 1), (0.15, 0.55), (0.55, 0.95))  # quantiles of the mass
QCD_LIKELIHOOD, STRETCH = 15, 1.1  # chosen on validation samples: the first favours QCD, the second all others
WIDTH, SCALE = 32, 0.05
rng = np.random.default_rng(0)


def quantities(jets, tree):
    """What the cuts are made on: common observables, among them the kt of the four hardest splittings."""
    kt = ak.sort(ak.unflatten(tree.splittings[:, lund.KT], np.diff(tree.offsets)), ascending=False)
    kt = ak.fill_none(ak.pad_none(kt, 4, clip=True), 0).to_numpy().T + 1e-9
    mass, e1, e05 = observables.mass(jets), observables.e2(jets, 1.0) + 1e-9, observables.e2(jets, 0.5)
    leading = observables.leading_fraction(jets)
    counts = [jets.counts + 0.9 * leading, jets.sum(jets.pt > 2) + 0.9 * e05]  # the fractions break ties
    shapes = [observables.girth(jets), e05, e05**2 / e1, mass / jets.scalar_pt / e1, observables.sum_z2(jets), leading]
    sequence = fastjet.ClusterSequence(jets.to_awkward(), fastjet.JetDefinition(fastjet.cambridge_algorithm, 10))
    tau = sequence.njettiness("UnnormalizedMeasure", "KT_Axes", [1, 2, 3], 1.0).to_numpy().T + 1e-9
    prongs = [*kt, *kt[1:3] / kt[:2], *tau[1:] / tau[:2]]
    return np.array([mass, *shapes, *counts, *prongs, observables.max_distance(jets)], np.float32).T


def pieces(shard, spec, number):
    """For each group, the inputs of its jets' splittings, their numbers, the jets' quantities and their weights."""
    bias = float(spec.pythia[1].split("=")[1])
    event_weights = irc.read(shard).weight.to_numpy()
    radii = [RADII[number % 2 :: 2], [RADII[(number + 1) % 4]], [RADII[(number + 3) % 4]]]
    for level, own in zip(("particle", *LEVELS), radii, strict=True):
        particles = particles_of(shard, level)
        for radius in own:
            found = irc.cluster(particles, radius, min_pt=100)
            filled = ak.num(found).to_numpy() > 0
            jets = as_jets(found[filled][:, 0], ())
            pt = pt_of(jets.total)
            # The generator's bias is undone at each jet pT, so that jets have lost as much as on a true spectrum.
            weights = np.minimum(event_weights[filled] * (pt / 10) ** bias, 2.5)
            place = np.digitize(pt, PT_EDGES) * ((pt < LEFT_OUT[0]) | (pt > LEFT_OUT[1]))
            for i in range(1, len(PT_EDGES)):
                rows = np.flatnonzero(place == i)
                if not len(rows):
                    continue
                part = jets.take(rows)
                tree = lund.tree_of(part)
                inputs = showers.inputs_of(part, tree).astype(np.float16)
                yield (level, radius, i), (inputs, part.counts - 1, quantities(part, tree), weights[rows])


@dataclass
class Jets:
    """One variation of one group."""

    inputs: np.ndarray
    counts: np.ndarray
    quantities: np.ndarray
    weights: np.ndarray

    def __post_init__(self):
        self.offsets, self.weights = offsets_of(self.counts), self.weights / self.weights.sum()

    def take(self, rows):
        inputs = self.inputs[ranges(self.offsets[rows], self.counts[rows])]
        return Jets(inputs, self.counts[rows], self.quantities[rows], self.weights[rows])

    def draw(self, size):
        drawn = self.take(rng.choice(len(self.counts), size, p=self.weights))
        return drawn.inputs, drawn.counts


def read():
    found = defaultdict(lambda: [[], [], []])
    for name, spec in manifest("showers").items():
        if not name.startswith("fit-"):
            continue
        for number, shard in enumerate(sorted(cached(name, part="showers")[0].glob("*.parquet"))):
            for group, piece in pieces(shard, spec, number):
                found[name.split("-")[1], *group][VARIATIONS.index(spec.variation)].append(piece)
    return {key: [Jets(*map(np.concatenate, zip(*v, strict=True))) for v in found.pop(key)] for key in list(found)}


class Model(nn.Module):
    """That of ``coffea_irc.radiation.showers``, with inputs and sums scaled for the optimiser."""

    def __init__(self, inputs):
        super().__init__()
        self.mean, self.std = torch.tensor(inputs).float().mean(0), torch.tensor(inputs).float().std(0)
        self.first, self.second = nn.Linear(inputs.shape[1], WIDTH), nn.Linear(WIDTH, WIDTH)
        self.kind, self.worth = nn.Linear(2 * WIDTH, 64), nn.Linear(64, 2 * WIDTH)
        # Down and up are nearly opposite, so the optimiser moves their difference and, more slowly, their mean.
        self.mixing = 0.3 * SCALE * torch.tensor([[-1, 0.2], [1, 0.2]]).kron(torch.eye(WIDTH))
        self.scales = torch.tensor([0.5] * WIDTH + [SCALE] * WIDTH)
        nn.init.zeros_(self.worth.weight), nn.init.zeros_(self.worth.bias)

    def sums(self, inputs, counts):
        described = self.second(self.first((torch.from_numpy(inputs).float() - self.mean) / self.std).relu()).relu()
        owner = torch.from_numpy(np.repeat(np.arange(len(counts)), counts))
        return torch.zeros(len(counts), WIDTH).index_add(0, owner, described)

    def forward(self, sums):
        kind = self.kind(torch.cat((sums.log1p(), sums), 1) * self.scales).relu()
        return ((self.worth(kind) @ self.mixing.T).reshape(-1, 2, WIDTH) * sums[:, None]).sum(2)

    @torch.no_grad()
    def save(self):
        first = self.first.weight / self.std
        layers = {
            "first": (first, self.first.bias - first @ self.mean),
            "second": (self.second.weight, self.second.bias),
            "kind": (self.kind.weight * self.scales, self.kind.bias),
            "worth": (STRETCH * self.mixing @ self.worth.weight, STRETCH * self.mixing @ self.worth.bias),
        }
        arrays = {f"{name}.weight": weight.T.contiguous().numpy() for name, (weight, _) in layers.items()}
        np.savez(showers.MODEL, **arrays, **{f"{name}.bias": bias.numpy() for name, (_, bias) in layers.items()})


def steps(groups, parameters, count, rate):
    """For each step some groups, larger ones more often; the loss's gradient is followed after each."""
    optimiser = torch.optim.AdamW(parameters, weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=count, pct_start=0.1)
    keys = {process: [key for key in groups if key[0] == process] for process in STEP}
    sizes = {process: np.sqrt([len(groups[key][1].counts) for key in keys[process]]) for process in STEP}
    for _ in range(count):
        optimiser.zero_grad()
        yield [keys[p][rng.choice(len(keys[p]), p=sizes[p] / sizes[p].sum())] for p in STEP]
        optimiser.step()
        schedule.step()


def classify(model, groups, count=1200, size=128):
    norms = {key: torch.zeros(2, requires_grad=True) for key in groups}
    for keys in steps(groups, [*model.parameters(), *norms.values()], count, 0.01):
        batches = [jets.draw(size) for k in keys for jets in groups[k]]
        logs = model(model.sums(*map(np.concatenate, zip(*batches, strict=True)))).reshape(len(keys), 3, size, 2)
        norm = torch.stack([norms[key] for key in keys])
        down, up = (logs + norm[:, None, None]).unbind(-1)
        likelihood = torch.stack((down, 0 * up, up), -1).log_softmax(-1).diagonal(dim1=1, dim2=3).mean()
        (0.02 * norm.square().mean() - likelihood).backward()


def true_shifts(variations, mixtures):
    """Which nominal jets pass each cut on each mixture of the quantities, less the mean; and the cuts' shifts."""
    ranks = rankdata(np.concatenate([jets.quantities for jets in variations]), axis=0)
    scores = np.split(ndtri(ranks / (len(ranks) + 1)) @ mixtures, np.cumsum([len(j.counts) for j in variations[:2]]))
    thresholds = np.quantile(scores[1], CUTS, axis=0, weights=variations[1].weights, method="inverted_cdf").T
    tags = [(score[..., None] > thresholds).reshape(len(score), -1) for score in scores]
    down, nominal, up = (jets.weights @ tag for jets, tag in zip(variations, tags, strict=True))
    scale = np.tile((CUTS * (1 - CUTS)) ** -0.25, len(thresholds))  # halfway from absolute to significant
    found = (tags[1] - nominal) * scale, np.array([down - nominal, up - nominal]) * scale, variations[1].weights
    return [torch.tensor(x, dtype=torch.float32) for x in found]


def windows(variations, mixtures):
    """The group whole and in two windows of mass, as taggers see it, each with its true shifts."""
    for span in WINDOWS:
        low, high = np.quantile(variations[1].quantities[:, 0], span)
        parts = [j.take(np.flatnonzero((low <= j.quantities[:, 0]) & (j.quantities[:, 0] <= high))) for j in variations]
        yield parts, *true_shifts(parts, mixtures)


def match(model, groups, count=1300, size=512):
    """A mean weight of 1 is only a weak wish: insisting on it spoils each process, and still fails a mixture."""
    known = next(iter(groups.values()))[0].quantities.shape[1]
    mixtures = np.hstack((np.eye(known), rng.normal(size=(known, 12))))  # which stand in for trained taggers
    truth = {key: list(windows(variations, mixtures)) for key, variations in groups.items()}
    for keys in steps(groups, model.parameters(), count, 0.006):
        for key in keys:
            (down, nominal, up), excess, shifts, share = truth[key][rng.integers(len(WINDOWS))]
            free = model(model.sums(nominal.inputs, nominal.counts)).exp()
            mean = share @ free
            weights = free / mean
            miss = ((weights * share[:, None]).T @ excess - shifts).square().mean()
            loss = 200 * miss + 0.02 * (share @ weights.square()).mean() + 0.03 * mean.log().square().mean()
            for i, jets in enumerate((down, up) if key[0] == "qcd" else ()):
                logs = model(model.sums(*jets.draw(size)))[:, i] - mean[i].log()
                loss = loss + QCD_LIKELIHOOD * (nn.functional.softplus(-logs).mean() + share @ weights[:, i].log1p())
            loss.backward()


if __name__ == "__main__":
    torch.manual_seed(0)
    groups = read()
    model = Model(np.concatenate([variations[1].inputs[::100] for variations in groups.values()]))
    classify(model, groups)
    match(model, groups)
    model.save()
