"""``shift`` on stored scores against filling the same histogram by hand, and its memory. One thread.

python benchmarks/shift.py
"""

import sys
import tempfile
from pathlib import Path

import awkward as ak
import hist
import numpy as np
import uproot
from run import report, timed
from scaling import command

import coffea_irc as irc

EDGES, THRESHOLDS = np.linspace(400, 1900, 31), [0.5, 0.9]


def events_of(count, seed=0):
    """With 1.5 jets each, and 20 weights."""
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 4, int(count / 1.5))
    nested = [ak.unflatten(x, counts) for x in (rng.beta(0.5, 0.5, counts.sum()), rng.uniform(350, 2000, counts.sum()))]
    return *nested, {name: rng.normal(1, 0.5, len(counts)) for name in ("nominal", *map(str, range(19)))}


def by_hand(scores, pt, weights):
    """Each jet once for each weight, on a score axis whose edges are the thresholds."""
    h = hist.Hist.new.StrCat(list(weights)).Var(EDGES).Var([0, *THRESHOLDS, 1]).Weight()
    counts, flat = ak.num(pt).to_numpy(), [ak.flatten(x).to_numpy() for x in (pt, scores)]
    for name, w in weights.items():
        h.fill(name, *flat, weight=np.repeat(w, counts))
    return h


def speed(count):
    scores, pt, weights = events_of(count)
    options = {"weights": weights, "by": {"pt": pt}, "bins": {"pt": EDGES}}
    theirs, h = timed(lambda: by_hand(scores, pt, weights), 5)
    ours, result = timed(lambda: irc.shift(None, scores, working_points=THRESHOLDS, **options), 5)
    tagged = result.tags()[{"variation": "7", "working_point": 1, "label": sum, "before": 1, "after": 1}]
    np.testing.assert_allclose(tagged.values(), h["7", :, 2].values())
    report(f"{count:,} stored scores, two thresholds", "`Hist.fill`", count, ours, theirs)
    ours, _ = timed(lambda: irc.shift(None, scores, efficiencies=THRESHOLDS, **options), 3)
    report(f"{count:,} stored scores, two target efficiencies", "the same", count, ours, theirs)


def memory(count, folder):
    scores, pt, weights = events_of(count)
    factors = ak.from_regular(np.stack(list(weights.values())[1:], axis=1))
    columns = {"FatJet": ak.zip({"pt": pt, "eta": 0 * pt, "mass": pt / 5, "score": scores}), "PSWeight": factors}
    with uproot.recreate(folder / "nano.root") as file:
        file.mktree("Events", {name: ak.type(values).content for name, values in columns.items()})
        for start in range(0, len(pt), 20_000):
            file["Events"].extend({name: values[start : start + 20_000] for name, values in columns.items()})
    line = [
        "shift",
        folder / "nano.root",
        "--stored",
        "score",
        "--out",
        folder / "out",
        "--workers",
        1,
        "--by",
        "pt",
        *EDGES,
    ]
    for option in ("--working-points", "--efficiencies"):
        print(f"`shift {option}` on {count:,} jets: {command(*line, option, *THRESHOLDS)}", flush=True)


if __name__ == "__main__":
    print("| Work | Peer | Ours, jets/s | Peer, jets/s | Ratio |\n| --- | --- | --- | --- | --- |")
    for count in (10_000, 100_000, 1_000_000):
        speed(count)
    with tempfile.TemporaryDirectory() as scratch:
        for count in (100_000, 1_000_000) if "speed" not in sys.argv else ():
            memory(count, Path(scratch))
