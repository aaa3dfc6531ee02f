"""The shower weights against directly generated samples that were not fitted: docs/showers.md, and their accuracy.

coffea-irc generate all --only top-test qcd-test
coffea-irc generate showers --only 'test-*' 'paper-*-fsr-*'
python reproduce/shower_closure.py       # needs Delphes
"""

import json
import shutil
import tempfile
from functools import cache
from pathlib import Path

import awkward as ak
import matplotlib.pyplot as plt
import numpy as np
from detector import LEVELS, leading_jets, particles_of
from pages import DOCS, publish
from scipy.optimize import minimize

import coffea_irc as irc
from coffea_irc.core.boundary import as_jets
from coffea_irc.measure.captions import Caption
from coffea_irc.measure.drawing import PALETTE
from coffea_irc.measure.shift.figures import SHEETS
from coffea_irc.radiation import showers
from coffea_irc.report import figures
from coffea_irc.samples.generate import cache_folder, manifest
from coffea_irc.samples.splits import cached
from coffea_irc.stats.dependence import density_at

SAMPLES = {  # the nominal sample, how the varied ones' names begin, and the radius
    "H to bb, 600 to 900 GeV, R = 0.8": ("test-h-nominal", "test-h", 0.8),
    "Z, 300 to 450 GeV, R = 0.9": ("test-z-nominal", "test-z", 0.9),
    "top, 1,100 to 1,600 GeV, R = 0.7": ("test-top-nominal", "test-top", 0.7),
    "QCD, 500 to 750 GeV, R = 0.7": ("test-qcd-nominal", "test-qcd", 0.7),
    "gluon, 600 to 900 GeV, R = 0.5": ("test-gluon-nominal", "test-gluon", 0.5),
    "top in the paper's window": ("top-test", "paper-top", 1.0),
    "QCD in the paper's window": ("qcd-test", "paper-qcd", 1.0),
}
TESTS = list(SAMPLES)[:5]  # the other two were looked at while the fit's loss was chosen
MIXED = "top and QCD in equal numbers, as one class"
FITTED = ("mass", "girth", "e2(0.5)", "sum-z2", "leading-fraction", "multiplicity", "max-distance", "tau32")
TAGGERS = (*FITTED, "template", "cnn", "cnn-robust", "mlp")
BULK, TAIL = (0.3, 0.5, 0.7), 0.01
EFFICIENCIES = (TAIL, 0.1, *BULK, 0.9)
SHOWN = "Particles", "CMS particle flow", "ATLAS towers"
FIELDS = ("level", "sample", "tagger", "target", "efficiency", "predicted", "true", "noise")


def jets_of(name, level, radius):
    (folder,) = cached(name, part="samples" if name in manifest() else "showers")
    particles = ak.concatenate([particles_of(shard, level) for shard in sorted(folder.glob("*.parquet"))])
    jets = particles if level == "particle" else leading_jets(particles, radius)
    return jets[showers.is_covered(as_jets(jets, ()), radius)]


def scores_of(name, jets, key):
    """Rising towards the signal, and kept for the next fit."""
    tagger, path = irc.load_tagger(name), cache_folder() / "scores" / f"{name}-{key}.npy"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        np.save(path, (-1 if tagger.signal_is_low else 1) * tagger(jets))
    return np.load(path)


@cache
def measured(level, sample):
    """The nominal jets' weights, and each tagger's scores for the three variations."""
    if sample == MIXED:
        (top, top_scores), (qcd, qcd_scores) = (measured(level, name) for name in SAMPLES if name not in TESTS)
        joined = {
            t: [np.vstack((a, b[: len(a)])) for a, b in zip(top_scores[t], qcd_scores[t], strict=True)] for t in TAGGERS
        }
        return np.hstack((top, qcd[:, : top.shape[1]])), joined
    nominal, stem, radius = SAMPLES[sample]
    jets = {name: jets_of(name, level, radius) for name in (nominal, f"{stem}-fsr-down", f"{stem}-fsr-up")}
    scores = {name: [scores_of(name, part, f"{key}-{level}") for key, part in jets.items()] for name in TAGGERS}
    return np.array(ak.unzip(irc.shower_weights(jets[nominal]))), scores


def points(level, sample):
    """One for each tagger, efficiency and variation."""
    weights, by_tagger = measured(level, sample)
    weights = weights / weights.mean(axis=1, keepdims=True)
    for name, scores in by_tagger.items():
        for target in EFFICIENCIES:
            before, *varied = ((s > np.quantile(scores[0], 1 - target)).mean(axis=1) for s in scores)
            for w, after in zip(weights, varied, strict=True):
                reweighted = np.average(before, weights=w)
                noise = np.sqrt(np.var(w * (before - reweighted)) / len(w) + after.var() / len(after))
                shifts = reweighted - before.mean(), after.mean() - before.mean()
                if 0 < before.mean() < 1:  # a score may have too many ties for a target
                    yield level, sample, name, target, before.mean(), *shifts, noise


def rms(x):
    return np.sqrt(np.mean(np.square(x)))


def cell(p):
    miss, noise = (rms(x) / rms(p.true) for x in (p.predicted - p.true, p.noise))
    return f"{miss:.1%} ({noise:.0%}), {np.corrcoef(p.predicted, p.true)[0, 1]:.3f}"


def tables(found):
    bulk, tail = found[np.isin(found.target, BULK)], found[found.target == TAIL]
    tests = bulk[np.isin(bulk.sample, TESTS)]
    parts = {sample: bulk[bulk.sample == sample] for sample in TESTS}
    parts |= {
        "**These five**": tests,
        "and only the four taggers of no kind in the fit": tests[~np.isin(tests.tagger, FITTED)],
    }
    parts |= {f"{sample} (validation)": bulk[bulk.sample == sample] for sample in SAMPLES if sample not in TESTS}
    parts[MIXED] = bulk[bulk.sample == MIXED]
    parts |= {f"At 1% mistag: {sample}": tail[tail.sample == sample] for sample in SAMPLES if "QCD" in sample}
    levels = ("particle", *LEVELS)
    rows = [[name, *(cell(p[p.level == level]) for level in levels)] for name, p in parts.items()]
    weights = ([w for sample in SAMPLES for w in measured(level, sample)[0]] for level in levels)
    shares = (min(w.mean() ** 2 / np.mean(w**2) for w in own) for own in weights)
    publish("showers.md", "closure", ["", *SHOWN], [*rows, ["Least effective share", *(f"{x:.2f}" for x in shares)]])


def accuracy(found):
    """The two terms that make the misses likeliest, beside the samples' own noise."""

    def errors(floor, share):
        return np.sqrt(found.noise**2 + (floor * density_at(found.efficiency)) ** 2 + (share * found.predicted) ** 2)

    miss = found.predicted - found.true
    fit = minimize(lambda x: np.mean((miss / errors(*x)) ** 2 / 2 + np.log(errors(*x))), [0.03, 0.2])
    floor, share = abs(fit.x).round(3).tolist()
    within = (f"{np.mean(abs(miss) < n * errors(floor, share)):.0%}" for n in (1, 2))
    return floor, share, f"{len(found):,}", *within


def accuracies(found):
    fits = {"one class": accuracy(found[found.sample != MIXED]), "mixed": accuracy(found[found.sample == MIXED])}
    terms = {name: {"floor": floor, "share": share} for name, (floor, share, *_) in fits.items()}
    showers.ACCURACY.write_text(json.dumps(terms) + "\n")
    header = ["Jets", "a", "b", "Shifts", "Within one error", "Within two"]
    publish("showers.md", "accuracy", header, [[name, *fit] for name, fit in fits.items()])


def draw(found):
    with plt.style.context(figures.STYLE):
        figure, axes = plt.subplots(1, 3, figsize=(15, 5.4), layout="constrained", sharey=True)
        for ax, level, title in zip(axes, ("particle", *LEVELS), SHOWN, strict=True):
            ax.axline((0, 0), slope=1, color="0.6", lw=1)
            for sample, colour, marker in zip(TESTS, PALETTE, "osv^D", strict=False):
                p = found[(found.level == level) & (found.sample == sample) & np.isin(found.target, BULK)]
                ax.plot(100 * p.true, 100 * p.predicted, marker, ms=4, color=colour, label=sample)
            ax.set(xlim=(-25, 25), ylim=(-25, 25), xlabel="Generated shift [points]")
            ax.set_title(title, fontsize=14, loc="left")
        axes[0].set_ylabel("Predicted shift [points]")
        axes[0].legend(fontsize=11, loc="upper left", handletextpad=0)
        figure.savefig(DOCS / "figures/shower-closure.png", dpi=90)


def lund_plane():
    jets = ak.concatenate([irc.read(folder, max_jets=5000) for folder in cached("top-test", "qcd-test")])
    result = irc.shift(jets, "tau32", efficiencies=[0.7], emissions={})
    with tempfile.TemporaryDirectory() as folder:
        figures.draw(SHEETS["shower-plane"], result, Path(folder, "x"), Caption(selection="the paper's window"))
        shutil.copy(Path(folder, "x.png"), DOCS / "figures/shower-plane.png")


if __name__ == "__main__":
    rows = [row for level in ("particle", *LEVELS) for sample in (*SAMPLES, MIXED) for row in points(level, sample)]
    found = np.rec.fromrecords(rows, names=FIELDS)
    tables(found)
    accuracies(found)
    draw(found)
    lund_plane()
