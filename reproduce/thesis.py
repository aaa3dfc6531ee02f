"""Does IRC safety predict the dependence on the generator? The tables and the figure of docs/thesis.md.

coffea-irc generate all --only '*-train' top-test qcd-test
coffea-irc generate showers --only 'paper-*'
python reproduce/herwig.py top 2000; python reproduce/herwig.py qcd 13000
python reproduce/thesis.py particlenet/

Each shard's result is kept in the cache, so a stopped run resumes.
"""

import sys

import awkward as ak
import flow_networks
import matplotlib.pyplot as plt
import numpy as np
import pyarrow.parquet as pq
from pages import DOCS, publish
from scipy import stats

import coffea_irc as irc
from coffea_irc.measure import words
from coffea_irc.report.figures import STYLE
from coffea_irc.samples.generate import cache_folder
from coffea_irc.taggers.observables import OBSERVABLES

SAMPLES = {"fsr-down": "Less FSR", "fsr-up": "More FSR", "hadronisation": "Hadronisation"}
SAMPLES |= {"vincia": "Vincia", "herwig": "Herwig"}
JETS = {  # top and QCD: the first so many of each sample, in whole shards
    "nominal": (10_000, 30_000),
    "fsr-down": (4000, 12_000),
    "fsr-up": (4000, 12_000),
    "hadronisation": (4000, 12_000),
    "vincia": (2000, 8000),
    "herwig": (2000, 13_000),
}
ESTIMATES = {"fsr-down": "fsr_down", "fsr-up": "fsr_up"}
EFFICIENCIES = (0.9, 0.5, 0.8)  # at the first, the best taggers pass enough of the slow generators' QCD jets


def shards(variation):
    for process, wanted in zip(("top", "qcd"), JETS[variation], strict=True):
        folder = cache_folder() / (f"{process}-test" if variation == "nominal" else f"paper-{process}-{variation}")
        for shard in sorted(folder.glob("*.parquet")):
            if wanted > 0:
                yield shard
                wanted -= pq.read_metadata(shard).num_rows
        assert wanted <= 0, f"{folder} lacks {wanted} jets"


def kept(tagger, name, measure):
    path = cache_folder() / "thesis" / f"{tagger.name}-{name}.zip"
    if not path.exists():
        measure().save(path)
    return irc.load_result(path)


def shifted(tagger, variation):
    def measure(shard):
        showers = variation == "nominal"
        return irc.shift(irc.read(shard), tagger, efficiencies=EFFICIENCIES, emissions={}, showers=showers)

    return sum(
        kept(tagger, f"{shard.parent.name}-{shard.stem}", lambda s=shard: measure(s)) for shard in shards(variation)
    )


def taggers():
    """An observable is cut from the side on which the bundled top jets lie."""
    yield from map(irc.load_tagger, ("cnn", "cnn-robust", "mlp"))
    for name in OBSERVABLES:
        is_backwards = irc.tag(irc.example_jets(), name).summary()["auc"]["value"] < 0.5
        yield irc.load_tagger(name, signal_is_low=irc.load_tagger(name).signal_is_low != is_backwards)
    yield from map(flow_networks.tagger, ("EFN", "PFN"))
    yield irc.load_tagger(sys.argv[1], signal="Tbqq", background="QCD", name="ParticleNet")


class Row:
    """What is known of one tagger."""

    def __init__(self, tagger):
        jets = ak.concatenate([irc.example_jets(kind, 500) for kind in ("top", "qcd")])
        probe = kept(tagger, "probe", lambda: irc.probe(jets, tagger)).summary()
        verdicts = {probe[limit]["verdict"] for limit in ("soft", "collinear")}
        self.name, self.verdict = tagger.name, next(v for v in ("unsafe", "inconclusive", "safe") if v in verdicts)
        self.rank_shift = np.mean([found["rank_shift"]["value"] for found in probe["sensitivity"].values()])
        others = {variation: shifted(tagger, variation) for variation in SAMPLES}
        self.summary = irc.compare(shifted(tagger, "nominal"), others).summary()
        print(self.name, self.summary["cutflow"]["selected"], self.summary["samples"], flush=True)

    def entry(self, table, target=EFFICIENCIES[0], **keys):
        return next(e for e in self.summary[table] if (keys | {"target": target}).items() <= e.items())

    def real(self, variation, target=EFFICIENCIES[0]):
        return self.entry("dependence", target, variation=variation)

    def rejection(self, target=EFFICIENCIES[0]):
        mistag = self.entry("efficiencies", target, jets="background")["efficiency"]
        return {"value": 1 / mistag["value"], "error": mistag["error"] / mistag["value"] ** 2}

    def predicted(self, variation, jets, target=EFFICIENCIES[0]):
        """As a relative change."""
        e = self.entry("shifts", target, variation=ESTIMATES[variation], jets=jets)
        return e["shift"]["value"] / e["efficiency"]["value"]


def change(entry):
    return f"{100 * entry['value']:+z.1f} ± {100 * entry['error']:.1f}"


def correlation(r, p):
    return f"{r:+.2f} ({f'{p:.3f}' if p >= 0.001 else '< 0.001'})"


def sample_sizes():
    def count(variation, process):
        return sum(pq.read_metadata(shard).num_rows for shard in shards(variation) if process in shard.parent.name)

    names = {"nominal": "Nominal"} | SAMPLES
    cells = [[label, *(f"{count(v, label.lower()):,}" for v in names)] for label in ("Top", "QCD")]
    publish("thesis.md", "sizes", ["Jets", *names.values()], cells)


def tables(rows):
    header = ["Tagger", "Verdict", "Rank shift, %", "Rejection", *SAMPLES.values()]
    cells = [
        [r.name, r.verdict, f"{100 * r.rank_shift:.1f}", words.measured(r.rejection())]
        + [change(r.real(v)["mistag"]) for v in SAMPLES]
        for r in rows
    ]
    publish("thesis.md", "mistag", header, cells)
    cells = [[r.name, *(change(r.real(v)["efficiency"]) for v in SAMPLES)] for r in rows]
    publish("thesis.md", "efficiency", ["Tagger", *SAMPLES.values()], cells)
    strong = [r for r in rows if r.rejection(0.5)["value"] > 20]
    cells = [
        [f"{e:.0%}", r.name, words.measured(r.rejection(e)), *(change(r.real(v, e)["mistag"]) for v in SAMPLES)]
        for e in sorted(EFFICIENCIES[1:], reverse=True)
        for r in strong
    ]
    publish("thesis.md", "tighter", ["Efficiency", "Tagger", "Rejection", *SAMPLES.values()], cells)
    cells = [
        [r.name]
        + [
            f"{100 * r.predicted(v, jets):+.1f} ({100 * r.real(v)[key]['value']:+.1f})"
            for key, jets in (("efficiency", "signal"), ("mistag", "background"))
            for v in ESTIMATES
        ]
        for r in strong
    ]
    header = [f"{key}, {SAMPLES[v]}" for key in ("Efficiency", "Mistag") for v in ESTIMATES]
    publish("thesis.md", "predicted", ["Tagger", *header], cells)


def partial_correlation(a, b, fixed):
    """Of the ranks, less what is linear in those of ``fixed``; and its p-value."""
    a, b, fixed = map(stats.rankdata, (a, b, fixed))
    r, free = np.corrcoef([x - np.polyval(np.polyfit(fixed, x, 1), fixed) for x in (a, b)])[0, 1], len(a) - 3
    return r, 2 * stats.t.sf(abs(r) * np.sqrt(free / (1 - r**2)), free)


def predictors(rows):
    """Rank correlations with 1 / resilience."""
    known = {
        "being unsafe": [r.verdict == "unsafe" for r in rows],
        "the rank shift": [r.rank_shift for r in rows],
        "the rejection": [r.rejection()["value"] for r in rows],
        "the shower weights": [
            np.hypot(*(r.predicted("fsr-down", jets) for jets in ("signal", "background"))) for r in rows
        ],
    }
    sizes = [[1 / r.real(v)["resilience"]["value"] for r in rows] for v in SAMPLES]
    cells = [[name, *(correlation(*stats.spearmanr(values, size)) for size in sizes)] for name, values in known.items()]
    for name in ("being unsafe", "the rank shift", "the shower weights"):
        found = (partial_correlation(known[name], size, known["the rejection"]) for size in sizes)
        cells.append([f"{name}, at equal rejection", *(correlation(*pair) for pair in found)])
    publish("thesis.md", "predictors", ["Predictor", *SAMPLES.values()], cells)


def draw(rows):
    looks = {"safe": ("o", "#14713d"), "unsafe": ("X", "#b3261e"), "inconclusive": ("s", "#8a5a00")}
    shown = [v for v in SAMPLES if v != "fsr-up"]
    with plt.style.context(STYLE):
        figure, axes = plt.subplots(2, 2, figsize=(13, 13), layout="constrained", sharey=True)
        for ax, variation in zip(axes.flat, shown, strict=True):
            drawn = []
            for number, r in enumerate(rows, 1):
                zeta, (marker, colour) = r.real(variation)["resilience"], looks[r.verdict]
                is_limit = words.is_limit(zeta)
                x, y = zeta["lower_limit" if is_limit else "value"], r.rejection()["value"]
                style = {"marker": marker, "color": colour, "ms": 8, "ls": "none", "elinewidth": 1, "capsize": 0}
                ax.errorbar(x, y, xerr=0.15 * x if is_limit else zeta["error"], xlolims=is_limit, **style)
                is_crowded = any(abs(np.log(x / a)) < 0.25 and b - y < 0.5 for a, b in drawn)
                ax.annotate(str(number), (x, y), (3, -15 if is_crowded else 6), textcoords="offset points", fontsize=11)
                drawn.append((x, y))
            ax.set(xscale="log", xlim=(2.4, 100), xlabel=r"Resilience $\zeta$")
            ax.set_ylim(0, 1.15 * rows[0].rejection()["value"])
            ax.set_xticks(ticks := [3, 5, 10, 20, 50], map(str, ticks))
            ax.tick_params(which="minor", labelbottom=False)
            caveat = ", with a stand-in PDF (not its tune)" if variation == "herwig" else ""
            ax.set_title(SAMPLES[variation] + caveat, loc="left", fontsize=15)
        for ax in axes[:, 0]:
            ax.set_ylabel(f"Rejection at {EFFICIENCIES[0]:.0%} efficiency")
        handles = [plt.Line2D([], [], marker=looks[r.verdict][0], color=looks[r.verdict][1], ls="none") for r in rows]
        labels = [f"{number}  {r.name} ({r.verdict})" for number, r in enumerate(rows, 1)]
        figure.legend(handles, labels, loc="outside lower center", ncols=4, fontsize=12, handletextpad=0)
        figure.savefig(DOCS / "figures/resilience.png", dpi=90)


if __name__ == "__main__":
    rows = sorted(map(Row, taggers()), key=lambda row: -row.rejection()["value"])
    sample_sizes()
    tables(rows)
    predictors(rows)
    draw(rows)
