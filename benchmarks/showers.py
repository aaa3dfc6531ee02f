"""The shower weights against FastJet's primary Lund declustering alone. One thread.

python benchmarks/showers.py DATA    # DATA is the folder of COFFEA_IRC_TEST_DATA
"""

import sys
from pathlib import Path

import awkward as ak
import fastjet
import numpy as np
from run import report, timed

import coffea_irc as irc


def declustered(jets):
    sequence = fastjet.ClusterSequence(jets, fastjet.JetDefinition(fastjet.cambridge_algorithm, 10.0))
    return sequence.exclusive_jets_lund_declusterings(njets=1)


if __name__ == "__main__":
    padded = np.load(Path(sys.argv[1], "top-reference/tl_pf_vectors.npy")).swapaxes(1, 2)
    reference = ak.zip(dict(zip(("px", "py", "pz", "E"), np.moveaxis(padded, 2, 0), strict=True)))
    samples = {
        "bundled": irc.example_jets().constituents[["px", "py", "pz", "E"]],
        "top reference": ak.drop_none(ak.mask(ak.from_regular(reference), padded[..., 3] > 0)),
    }
    print("| Work | Peer | Ours, jets/s | Peer, jets/s | Ratio |\n| --- | --- | --- | --- | --- |")
    for name, particles in samples.items():
        for count in (100, 20_000):
            jets = ak.to_packed(ak.with_name(particles[np.arange(count) % len(particles)], "Momentum4D"))
            ours, weights = timed(lambda jets=jets: irc.shower_weights(jets), 4)
            theirs, _ = timed(lambda jets=jets: declustered(jets), 2)
            assert ak.all(weights.fsr_up > 0)
            report(f"`shower_weights`, {count:,} {name} jets", "FastJet's primary plane", count, ours, theirs)
