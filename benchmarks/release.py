"""This version against 0.1.0, on 1,000 jets and one thread. In a clone, whose history has that version.

python benchmarks/release.py DATA    # DATA is the folder of COFFEA_IRC_TEST_DATA
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import awkward as ak
import numpy as np

import coffea_irc as irc

RELEASE, LENGTH, JETS = "21e8e5f", 256, int(os.environ.get("JETS", 1000))


def energy_flow_network():
    import torch
    from torch import nn

    class EFN(nn.Module):
        def __init__(self):
            super().__init__()
            self.particle = nn.Sequential(*(nn.Linear(2, 100), nn.ReLU(), nn.Linear(100, 100), nn.ReLU()))
            self.particle.extend([nn.Linear(100, 128), nn.ReLU()])
            self.jet = nn.Sequential(nn.Linear(128, 100), nn.ReLU(), nn.Linear(100, 100), nn.ReLU(), nn.Linear(100, 2))

        def forward(self, z, points):
            return self.jet((z * self.particle(points)).sum(dim=1))

    torch.manual_seed(0)
    return EFN().eval()


def padding_function(model, batch=16):
    """What a user of 0.1.0 had to write, at the batch size that is fastest here."""
    import torch

    def score(jets):
        axis = ak.sum(jets, axis=1)
        columns = [jets.pt / ak.sum(jets.pt, axis=1), jets.eta - axis.eta, jets.deltaphi(axis)]
        padded = [ak.fill_none(ak.pad_none(x, LENGTH, clip=True), 0).to_numpy() for x in columns]
        features = torch.from_numpy(np.stack(padded, axis=-1, dtype=np.float32))
        with torch.no_grad():
            return torch.cat([model(x[..., :1], x[..., 1:]) for x in features.split(batch)]).softmax(1)[:, 1].numpy()

    return score


def timed(call, jets):
    """After a few jets have loaded the kernels. Also the verdicts, if there are any."""
    call(jets[:12])
    start = time.perf_counter()
    summary = call(jets).summary()
    return time.perf_counter() - start, [
        summary[limit]["verdict"] for limit in ("soft", "collinear") if limit in summary
    ]


def times(data, is_old):
    """Of each work, with the version that is imported."""
    jets = ak.concatenate([irc.example_jets(kind, JETS // 2) for kind in ("top", "qcd")]).constituents
    model, net = energy_flow_network(), irc.load_tagger(data / "particlenet", signal="Tbqq", background="QCD")
    if is_old:
        safe, whole = (
            timed(lambda x: irc.probe(x, padding_function(model)), jets),
            timed(lambda x: irc.probe(x, net), jets),
        )
        return [safe, whole, (whole[0], [])]
    efn = irc.load_tagger(model, cloud=irc.Cloud({"z": ["z"], "points": ["delta_eta", "delta_phi"]}, LENGTH), signal=1)
    return [
        timed(lambda x: irc.probe(x, efn, verdict_only=True), jets),
        timed(lambda x: irc.probe(x, net, verdict_only=True, both_limits=True), jets),
        timed(lambda x: irc.shift(x, net), jets),
    ]


if __name__ == "__main__" and sys.argv[2:]:
    print(json.dumps(times(Path(sys.argv[1]), is_old=True)))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as old:
        archive = subprocess.check_output(["git", "archive", f"{RELEASE}:src"], cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        line = [sys.executable, __file__, sys.argv[1], "old"]
        then = json.loads(subprocess.check_output(line, env=os.environ | {"PYTHONPATH": old}))
    works = "verdict, safe point-cloud network", "both verdicts, ParticleNet", "efficiency shifts, ParticleNet"
    for work, (ours, said), (theirs, was) in zip(works, times(Path(sys.argv[1]), is_old=False), then, strict=True):
        print(f"| {work} | {ours:.2f} s | {theirs:.1f} s | {theirs / ours:.1f} |", said, was)
