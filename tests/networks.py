"""Point-cloud networks whose IRC status is known, and padding written without the package."""

from itertools import pairwise

import awkward as ak
import numpy as np
import torch
from torch import nn


def padded(jets, length):
    """z, the angles from the axis, and the mask, as ``(jets, length, features)``."""
    jets = jets[ak.argsort(jets.pt, ascending=False)]
    jets = ak.zip(
        {key: ak.values_astype(jets[key], np.float64) for key in ("px", "py", "pz", "E")}, with_name="Momentum4D"
    )
    axis = ak.sum(jets, axis=1)
    groups = [[jets.pt / ak.sum(jets.pt, axis=1)], [jets.eta - axis.eta, jets.deltaphi(axis)], [ak.ones_like(jets.px)]]
    fill = lambda x: ak.fill_none(ak.pad_none(x, length, clip=True), 0).to_numpy()  # noqa: E731
    return [np.stack([fill(x) for x in group], axis=-1) for group in groups]


INPUTS = {"z": ["z"], "angles": ["delta_eta", "delta_phi"], "mask": ["mask"]}


def mlp(*sizes):
    return nn.Sequential(*(x for a, b in pairwise(sizes) for x in (nn.Linear(a, b), nn.Tanh())))


class EFN(nn.Module):
    """Linear in z, and so safe."""

    def __init__(self, features=2, classes=2):
        super().__init__()
        self.particle, self.jet = mlp(features, 32, 32), nn.Sequential(nn.Dropout(0.5), nn.Linear(32, classes))

    def forward(self, z, angles, mask):
        return self.jet((z * self.particle(5 * angles)).sum(dim=1))


class PFN(EFN):
    """Every particle counts, however soft."""

    def __init__(self):
        super().__init__(3)

    def forward(self, z, angles, mask):
        return self.jet((mask * self.particle(torch.cat((z, angles), dim=2))).sum(dim=1) / 30)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Linear(3, 16), nn.Linear(16, 2)
        self.layers = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), 2, None, False)

    def forward(self, z, angles, mask):
        x = self.layers(self.embed(torch.cat((z, angles), dim=2)), src_key_padding_mask=mask[..., 0] == 0)
        return self.head((x * mask).sum(dim=1) / mask.sum(dim=1))


def made(kind, seed=0):
    torch.manual_seed(seed)
    return kind()


def own(model, jets, length):
    """The model's outputs for fully padded jets."""
    dtype = next(model.parameters()).dtype
    with torch.no_grad():
        return model.eval()(*(torch.tensor(x).to(dtype) for x in padded(jets, length))).double()
