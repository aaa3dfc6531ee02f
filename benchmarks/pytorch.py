"""Scoring PyTorch point-cloud networks against a plain loop, and the cost of a radiated batch. One thread each.

python benchmarks/pytorch.py DATA    # DATA is the folder of COFFEA_IRC_TEST_DATA
"""

import sys
from itertools import pairwise
from pathlib import Path

import awkward as ak
import numpy as np
import torch
from run import report, timed
from torch import nn

import coffea_irc as irc

LENGTH = 128
CLOUD = irc.Cloud({"features": ["z", "delta_eta", "delta_phi"], "mask": ["mask"]}, LENGTH)


def mlp(*sizes):
    return nn.Sequential(*(layer for a, b in pairwise(sizes) for layer in (nn.Linear(a, b), nn.ReLU())))


class PFN(nn.Module):
    def __init__(self):
        super().__init__()
        self.particle, self.jet = mlp(3, 100, 100, 256), nn.Sequential(mlp(256, 100, 100, 100), nn.Linear(100, 2))

    def forward(self, features, mask):
        return self.jet((self.particle(features) * mask).sum(dim=1))


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = mlp(3, 64, 64), nn.Linear(64, 2)
        self.layers = nn.TransformerEncoder(nn.TransformerEncoderLayer(64, 4, 256, batch_first=True), 4, None, False)

    def forward(self, features, mask):
        x = self.layers(self.embed(features), src_key_padding_mask=mask[..., 0] == 0)
        return self.head((x * mask).sum(dim=1) / mask.sum(dim=1))


def plain_loop(model, jets, batch):
    axis = ak.sum(jets, axis=1)
    columns = [jets.pt / ak.sum(jets.pt, axis=1), jets.eta - axis.eta, jets.deltaphi(axis)]
    padded = [ak.fill_none(ak.pad_none(x, LENGTH, clip=True), 0).to_numpy() for x in columns]
    features = torch.from_numpy(np.stack(padded, axis=-1, dtype=np.float32))
    with torch.no_grad():
        logits = [model(x, (x[..., :1] > 0).float()) for x in features.split(batch)]
    return torch.cat(logits).softmax(dim=1)[:, 1].numpy()


def scoring(name, jets):
    for kind, count in ((PFN, 2000), (Transformer, 600)):
        model, some = kind().eval(), jets[:count]
        tagger = irc.load_tagger(model, cloud=CLOUD, signal=1)
        ours, scores = timed(lambda tagger=tagger, some=some: tagger(some))
        for batch in (256, 64, 16):
            theirs, expected = timed(lambda model=model, some=some, batch=batch: plain_loop(model, some, batch))
            np.testing.assert_allclose(scores[:, 0], expected, atol=1e-5)
            report(f"{kind.__name__}, {name}", f"batches of {batch}", count, ours, theirs)


def radiated_batch(jets):
    model = PFN()
    optimiser = torch.optim.Adam(model.parameters())
    for size in (64, 256, 1024):
        rows = np.random.default_rng(0).permutation(len(jets))[:size]
        ours, arrays = timed(lambda rows=rows: CLOUD(irc.augment(jets[rows], seed=1)), 10)

        def step(arrays=arrays, size=size):
            optimiser.zero_grad()
            logits = model(*map(torch.from_numpy, arrays.values()))
            nn.functional.cross_entropy(logits, torch.arange(size) % 2).backward()
            optimiser.step()

        report(f"{size} jets to radiated arrays", "a PFN's training step", size, ours, timed(step, 5)[0])


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    reference = np.load(Path(sys.argv[1], "top-reference/tl_pf_vectors.npy"))
    bundled = irc.example_jets().constituents
    print("| Work | Peer | Ours, jets/s | Peer, jets/s | Ratio |\n| --- | --- | --- | --- | --- |")
    scoring("top reference jets", irc.from_padded(reference, ("px", "py", "pz", "E"), axis=1))
    scoring("bundled jets", bundled)
    radiated_batch(bundled)
