"""Train a particle flow network to ignore extra radiation, and compare it with plain ones.

python robust_pfn.py                  # a demonstration on the bundled jets
python robust_pfn.py train/ test/     # on your own labelled files, folders or globs
"""

import sys
from itertools import pairwise

import numpy as np
import torch
from torch import nn

import coffea_irc as irc

WEIGHT = 4.5  # of the penalty; choose it on validation jets
STRENGTH = 0.3  # wider splittings and harder particles are real substructure, which it should go on seeing
BATCH = 128

cloud = irc.Cloud(
    {"features": ["delta_eta", "delta_phi", "z", "logz"], "mask": "mask"},
    length=200,
    mean={"features": [0, 0, 0, -6]},
    std={"features": [0.2, 0.2, 0.02, 2]},
    dtypes={"mask": bool},
)


def mlp(*sizes):
    return nn.Sequential(*(layer for a, b in pairwise(sizes) for layer in (nn.Linear(a, b), nn.ReLU())))


class PFN(nn.Module):
    def __init__(self):
        super().__init__()
        self.particle = mlp(4, 100, 100, 256)
        self.jet = nn.Sequential(mlp(256, 100, 100, 100), nn.Linear(100, 1))

    def forward(self, features, mask):
        summed = torch.zeros(len(mask), 256).index_add(0, mask.nonzero()[:, 0], self.particle(features[mask]))
        return self.jet(summed / 10)[:, 0]


def logits(model, jets):
    return model(*map(torch.from_numpy, cloud(jets).values()))


def rank_shift(before, after):
    """The mean move of a jet's percentile in its batch, made smooth. Shrinking or saturating logits is no help."""
    width = 0.1 * before.std()
    ranks = [torch.sigmoid((x[:, None] - before) / width).mean(dim=1) for x in (before, after)]
    return (ranks[1] - ranks[0]).abs().mean()


def train(table, weight, epochs, seed=0):
    torch.manual_seed(seed)
    model, steps = PFN(), len(table) // BATCH
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=epochs * steps)
    labels = torch.tensor(table.label.to_numpy(), dtype=torch.float32)
    for epoch in range(epochs):
        for rows in torch.randperm(len(table))[: steps * BATCH].reshape(steps, BATCH):
            jets = table.constituents[rows.numpy()]
            before = logits(model, jets)
            loss = nn.functional.binary_cross_entropy_with_logits(before, labels[rows])
            if weight and epoch >= epochs / 5:  # an untrained network would meet the penalty by learning nothing
                loss = loss + weight * rank_shift(
                    before, logits(model, irc.augment(jets, seed=epoch, strength=STRENGTH))
                )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return model


def measure(model, table):
    """The AUC, and the rank shift under each of the probe's emissions."""
    tagger = irc.load_tagger(model, cloud=cloud)
    sensitivity = irc.probe(
        table[np.linspace(0, len(table) - 1, min(len(table), 4000), dtype=int)], tagger
    ).sensitivity()
    return irc.tag(table, tagger).summary()["auc"], {name: found["rank_shift"] for name, found in sensitivity.items()}


if __name__ == "__main__":
    bundled = irc.example_jets()
    training, test = map(irc.read, sys.argv[1:]) if sys.argv[1:] else (bundled[:1400], bundled[1400:])
    epochs = 8 if sys.argv[1:] else 48
    # The penalty costs a little AUC, so a plain network with less training is shown too: the two bracket it.
    for weight, length in ((WEIGHT, epochs), (0, epochs), (0, 3 * epochs // 8)):
        auc, shifts = measure(train(training, weight, length), test)
        print(f"weight {weight}, {length} epochs: AUC {auc['value']:.4f} +- {auc['error']:.4f}; rank shifts", end="")
        print(*(f" {shift['value']:.2%} ({name})" for name, shift in shifts.items()))
