"""How often the verdict is right: the tables of docs/calibration.md.

python reproduce/calibration.py tl_pf_vectors.npy [zoo] [adversaries] [exponents] [sizes]

The file has 2,000 jets of the top reference set, as (jets, 4, particles).
"""

import sys
from collections import Counter

import loky
import numpy as np
from adversaries import ADVERSARIES
from pages import publish
from zoo import TEXTBOOK, ZOO, count, mass, rare

import coffea_irc as irc
from coffea_irc.samples.splits import cached

KNOWN = ZOO | ADVERSARIES | {"3%": (lambda jets: mass(jets) + rare(jets, 0.03) * count(jets), "unsafe", "unsafe")}
KNOWN |= {f"built-in {name}": (name, *("safe" if p else "unsafe" for p in powers)) for name, powers in TEXTBOOK.items()}
LIMITS, SEEDS = ("soft", "collinear"), range(10)


def samples(reference):
    ours = [irc.read(folder, max_jets=10_000).constituents for folder in cached("top-test", "qcd-test")]
    return [*ours, irc.from_padded(np.load(reference), ("px", "py", "pz", "E"), axis=1, radius=0.8)]


def runs(reference, known, n):
    """For each sample, seed and limit: whether the verdict is right, wrong or open, and the exponent."""
    tagger, *expected = known
    found = []
    for jets in samples(reference):
        for seed in SEEDS:
            result = irc.probe(jets[np.random.default_rng(seed).permutation(len(jets))[:n]], tagger, seed=seed)
            for limit, truth in zip(map(result.limit, LIMITS), expected, strict=True):
                outcome = {truth: "right", "inconclusive": "open"}.get(limit["verdict"], "wrong")
                found += [(outcome, limit["exponent"])] if truth else []
    return found


def each(names, sizes):
    pool = loky.get_reusable_executor(env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    return pool.map(runs, [sys.argv[1]] * len(names), map(KNOWN.get, names), sizes)


def verdicts(table, taggers):
    tallies, rows = [], []
    for name, found in zip(taggers, each(list(taggers), [300] * len(taggers)), strict=True):
        tallies.append(Counter(outcome for outcome, _ in found))
        rows.append([name, *(truth or "" for truth in taggers[name][1:]), tallies[-1]["wrong"], tallies[-1]["open"]])
        print(rows[-1], flush=True)
    total = sum(tallies, Counter())
    rows.append(
        [f"**All {len(taggers)}: {total.total():,} verdicts**", "", "", f"**{total['wrong']}**", f"**{total['open']}**"]
    )
    publish("calibration.md", table, ["Tagger", "Soft", "Collinear", "Wrong", "Inconclusive"], rows)


def exponents():
    sizes = [8000 if name == "pixels" else 300 for name in TEXTBOOK]
    rows = []
    for (name, powers), n, found in zip(
        TEXTBOOK.items(), sizes, each([f"built-in {t}" for t in TEXTBOOK], sizes), strict=True
    ):
        spans = [f"{np.min(x):z.2f} to {np.max(x):z.2f}" for x in np.reshape([e for _, e in found], (-1, 2)).T]
        rows.append([f"`{name}`", n, powers[0], spans[0], powers[1], spans[1]])
    publish("calibration.md", "exponents", ["Observable", "Jets", "Soft", "Measured", "Collinear", "Measured"], rows)


def sizes():
    names, rows = [f"built-in {name}" for name in TEXTBOOK], []
    for n in (10, 30, 100, 300, 1000):
        *known, faulty = each([*names, "3%"], [n] * (len(names) + 1))
        tallies = Counter(o for found in known for o, _ in found), Counter(o for o, _ in faulty)
        rows.append([n, *(f"{tally[key] / tally.total():.1%}" for tally in tallies for key in ("wrong", "open"))])
    header = ["Jets", "Observables: wrong", "Inconclusive", "Fault in 3% of jets: wrong", "Inconclusive"]
    publish("calibration.md", "sizes", header, rows)


if __name__ == "__main__":
    parts = {"zoo": lambda: verdicts("zoo", ZOO), "adversaries": lambda: verdicts("adversaries", ADVERSARIES)}
    parts |= {"exponents": exponents, "sizes": sizes}
    for part in sys.argv[2:] or parts:
        parts[part]()
