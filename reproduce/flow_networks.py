"""An energy flow network and a particle flow network (arXiv:1810.05165), trained alike on the manifest's jets."""

from itertools import pairwise

import awkward as ak
import torch
from torch import nn

import coffea_irc as irc
from coffea_irc.samples.generate import cache_folder
from coffea_irc.samples.splits import cached

EPOCHS, BATCH, LATENT = 8, 128, 128
JETS = {"top-train": 30_000, "qcd-train": 20_000}
cloud = irc.Cloud(
    {"features": ["delta_eta", "delta_phi", "z", "logz"], "mask": "mask"}, length=400, dtypes={"mask": bool}
)


def mlp(*sizes):
    return nn.Sequential(*(layer for a, b in pairwise(sizes) for layer in (nn.Linear(a, b), nn.ReLU())))


def aligned(features):
    """The angles along each jet's principal axes, mirrored to a positive skew. Both are linear in z, and so safe."""
    x, y, z = features[..., :3].unbind(-1)
    angle = torch.atan2((2 * z * x * y).sum(1), (z * (x**2 - y**2)).sum(1))[:, None] / 2
    turned = torch.stack((x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()), -1)
    return turned * (z[..., None] * turned**3).sum(1, keepdim=True).sign()


class Flow(nn.Module):
    """The safe one adds up functions of the angles times z; the other, functions of the angles and z."""

    def __init__(self, is_safe):
        super().__init__()
        self.is_safe, self.particle = is_safe, mlp(2 if is_safe else 4, 64, 64, LATENT)
        self.jet = nn.Sequential(nn.BatchNorm1d(LATENT), mlp(LATENT, 100, 100, 100), nn.Linear(100, 1))

    def forward(self, features, mask):
        real = torch.cat((aligned(features), features[..., 2:]), -1)[mask]
        scaled = real * torch.tensor([5, 5, 50, 0.5]) + torch.tensor([0, 0, 0, 3])
        terms = 5 * real[:, 2:3] * self.particle(scaled[:, :2]) if self.is_safe else self.particle(scaled) / 10
        return self.jet(torch.zeros(len(mask), LATENT).index_add(0, mask.nonzero()[:, 0], terms))[:, 0]


def train(model):
    table = ak.concatenate([irc.read(cached(name), max_jets=jets) for name, jets in JETS.items()])
    arrays = [*map(torch.from_numpy, cloud(table).values()), torch.tensor(table.label.to_numpy()).float()]
    optimiser, steps = torch.optim.Adam(model.parameters()), len(table) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=EPOCHS * steps)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(table))[: steps * BATCH].reshape(steps, BATCH):
            features, mask, labels = (array[rows] for array in arrays)
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(model(features, mask), labels).backward()
            optimiser.step()
            schedule.step()


def tagger(name):
    """``"EFN"`` or ``"PFN"``, trained once and then kept beside the samples."""
    torch.manual_seed(0)
    model, path = Flow(name == "EFN"), cache_folder() / f"{name}.pt"
    if not path.exists():
        train(model)
        torch.save(model.state_dict(), path)
    model.load_state_dict(torch.load(path, weights_only=True))
    return irc.load_tagger(model.eval(), cloud=cloud, name=name)
