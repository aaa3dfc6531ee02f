"""How often the verdict is right: the tables of docs/method.md.

python reproduce/calibration.py tl_pf_vectors.npy    # 2,000 jets of the top reference set, (jets, 4, particles)
"""

import sys
from collections import Counter

import awkward as ak
import numpy as np
from pages import publish

import coffea_irc as irc
from coffea_irc.samples.splits import cached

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
SEEDS = range(10)
samples = [irc.read(folder).constituents for folder in cached("top-test", "qcd-test")]
samples.append(irc.from_padded(np.load(sys.argv[1]), ("px", "py", "pz", "E"), axis=1))


def runs(tagger, powers, n):
    """Per seed, sample and limit: whether the verdict is right, wrong or inconclusive, and the exponent."""
    for seed in SEEDS:
        for jets in samples:
            result = irc.probe(jets[np.random.default_rng(seed).permutation(len(jets))[:n]], tagger, seed=seed)
            for name, power in zip(("soft", "collinear"), powers, strict=True):
                found = result.limit(name)
                expected = "safe" if power else "unsafe"
                yield {expected: "right", "inconclusive": "open"}.get(found["verdict"], "wrong"), found["exponent"]


def rare_fault(jets):
    """The mass, and in 3% of jets the multiplicity too."""
    axis = ak.sum(jets, axis=1)
    return axis.mass + (axis.phi > 0.94 * np.pi) * ak.num(jets)


rows = []
for name, powers in TEXTBOOK.items():
    n = 8000 if name == "pixels" else 400
    outcomes, exponents = zip(*runs(name, powers, n), strict=True)
    spans = [f"{np.min(exponents[i::2]):z.2f} to {np.max(exponents[i::2]):z.2f}" for i in (0, 1)]
    rows.append(
        [f"`{name}`", n, f"{outcomes.count('right')} of {len(outcomes)}", powers[0], spans[0], powers[1], spans[1]]
    )
publish(
    "method.md",
    "calibration",
    ["Observable", "Jets", "Right verdicts", "Soft exponent", "Measured", "Collinear exponent", "Measured"],
    rows,
)

rows = []
for n in (10, 30, 100, 300):
    known = Counter(
        outcome for name, powers in TEXTBOOK.items() if name != "e2(0.5)" for outcome, _ in runs(name, powers, n)
    )
    rare = Counter(outcome for outcome, _ in runs(rare_fault, (0, 0), n))
    rows.append([n, *(f"{tally[key] / tally.total():.1%}" for tally in (known, rare) for key in ("wrong", "open"))])
publish(
    "method.md",
    "rates",
    ["Jets", "Observables: wrong", "Inconclusive", "Fault in 3% of jets: wrong", "Inconclusive"],
    rows,
)
