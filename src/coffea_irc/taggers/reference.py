"""Fixed, made-up jets on which a function shows what it is. Saved results depend on them: never change them."""

from __future__ import annotations

import awkward as ak
import numpy as np

from coffea_irc.core.jets import Jets, from_polar, offsets_of
from coffea_irc.core.randomness import uniform

COUNTS = np.array([4, 4, 6, 12, 20, 30, 45, 60, 80, 110, 150, 200])
TYPICAL = {"pdgId": (211, 22, -211, 130), "PID": (211, 22, -211, 130), "charge": (1, 0, -1, 0), "Charge": (1, 0, -1, 0)}


def reference_jets(like: Jets) -> Jets:
    """Three-pronged jets of about 850 GeV, with the fields and per-jet inputs of ``like`` at arbitrary values."""
    offsets = offsets_of(COUNTS)
    jet = np.repeat(np.arange(len(COUNTS)), COUNTS)
    index = np.arange(offsets[-1])
    a, b, c = uniform(index.astype(np.uint64), "particle", 3)
    prong_eta, prong_phi = uniform((3 * jet + index % 3).astype(np.uint64), "prong", 2)
    share = a ** np.minimum(COUNTS[jet] / 8, 6) + 1e-4
    pt = (810 + 7 * jet) * share / np.add.reduceat(share, offsets[:-1])[jet]
    width = 0.9 * (1 - a) ** 2
    p = from_polar(pt, 0.2 * jet - 1.4 + 0.5 * prong_eta + width * (b - 0.5), jet + 0.5 * prong_phi + width * (c - 0.5))
    fields = {
        name: np.resize(TYPICAL.get(name, (1, 0, 1, 1)), len(pt)).astype(v.dtype) for name, v in like.fields.items()
    }
    rows = np.zeros(len(COUNTS), np.int64)
    inputs = {
        name: ak.Array(v.layout.form.length_one_array(), behavior=v.behavior)[rows] for name, v in like.inputs.items()
    }
    return Jets(offsets, p, fields, inputs).sorted()
