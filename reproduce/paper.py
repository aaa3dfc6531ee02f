"""Every figure and number of arXiv:1806.01263, and the tables of docs/paper.md.

python reproduce/paper.py paper-recipe.npz irc-paper
python reproduce/paper.py    # only the measured limit, which needs no generated sample
"""

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from pages import DOCS, publish

import coffea_irc as irc
from coffea_irc.measure.study.figures import COMPARISONS
from coffea_irc.measure.words import measured, percent, rejection
from coffea_irc.report.figures import draw
from coffea_irc.samples.splits import cached
from coffea_irc.taggers.engines import devices
from coffea_irc.taggers.models.ensemble import tagger_of
from coffea_irc.taggers.models.network import Network
from coffea_irc.training import architectures, recipes

VARIABLES = ("pt_rel", "delta_r", "pl_ratio")


def untrained(members=5):
    keras, parts = devices.keras(), []
    for seed in range(members):
        keras.utils.set_random_seed(seed)
        parts.append(Network.from_keras(keras, architectures.build(keras, recipes.Recipe()), irc.Imaging()))
    return tagger_of("untrained", replace(Network.join(parts), sigmoid=True))


def performance(paper_recipe, out):
    top, qcd, quarks = (irc.read(folder) for folder in cached("top-test", "qcd-test", "qqbar-test"))
    taggers = [irc.load_tagger("cnn"), irc.load_tagger(paper_recipe, name="cnn, paper recipe")]
    taggers += map(irc.load_tagger, ("mlp", "template", "tau32"))
    signal = [irc.tag(top, tagger) for tagger in taggers]
    mixed, quark = ([s + irc.tag(jets, t) for s, t in zip(signal, taggers, strict=True)] for jets in (qcd, quarks))
    irc.write_report({"QCD": mixed}, out / "performance")
    rows = [
        [
            tagger.name,
            *(x for s in (a.summary(), b.summary()) for x in (measured(s["auc"]), rejection(s["rejection"]["0.5"]))),
        ]
        for tagger, a, b in zip(taggers, mixed, quark, strict=True)
    ]
    publish("paper.md", "performance", ["Tagger", "AUC, QCD", "Rejection, QCD", "AUC, q q̄", "Rejection, q q̄"], rows)
    shutil.copy(out / "performance/figure3-performance.png", DOCS / "figures")
    return signal[0].summary()["threshold"]["share_within"]["signal"]


def merging(paper_recipe, out, near_on_particles):
    taggers = [irc.load_tagger("cnn"), irc.load_tagger(paper_recipe, name="cnn, paper recipe")]
    taggers += [untrained(), irc.load_tagger("sum-z2")]
    jets = irc.read(cached("partons"))
    results = [irc.study(jets, tagger) for tagger in taggers]
    irc.write_report({"partons": results}, out / "study")
    for figure in (out / "study/partons--cnn").glob("figure*.png"):
        shutil.copy(figure, DOCS / "figures")
    summaries = [result.summary() for result in results]
    cnn = summaries[0]

    rows = [
        [f"{i / 10:g}\N{EN DASH}{(i + 1) / 10:g}", *(measured(cnn["variables"][v]["limit"][i]) for v in VARIABLES)]
        for i in range(10)
    ]
    publish("paper.md", "limits", ["Score of the merged jet", *VARIABLES], rows)

    def tally(summary, variable):
        fits = [limit for limit in summary["variables"][variable]["limit"] if limit]
        counts = [sum(map(test, fits)) for test in (lambda f: f["value"] <= 0.02, lambda f: f["value"] < 0.05)]
        zero = sum(abs(f["value"]) <= 1.96 * f["error"] for f in fits)
        chi2, ndf = (sum(x for f in fits for x in f[key] if x) for key in ("chi2", "ndf"))
        moves = [abs(v["value"] - f["value"]) for f in fits for v in f["variations"].values() if v]
        widths = summary["variables"][variable]["width"]
        overall = measured(summary["variables"][variable]["limit_all_scores"])
        return [
            f"{widths[-1]:.2g} → {widths[0]:.2g}",
            overall,
            len(fits),
            *counts,
            zero,
            f"{chi2 / ndf:.1f}",
            f"{np.median(moves):.2g}",
        ]

    header = ["Tagger", "Variable", "Width, last → first bin", "Δ(0), all scores", "Fits", "Δ(0) ≤ 0.02", "Δ(0) < 0.05"]
    header += ["Zero within 95%", "χ²/ndf", "Median move"]
    publish("paper.md", "tally", header, [[s["tagger"]["name"], v, *tally(s, v)] for s in summaries for v in VARIABLES])

    near, angle = cnn["threshold"]["share_within"], cnn["variables"]["delta_r"]
    scores = results[0].hists["score"][:, "unmerged", :].project("score").values()
    shared = irc.merge_gluon(jets[:50_000])
    images = [irc.jet_image(side[shared.delta_r < 0.142]) for side in (shared.unmerged, shared.merged)]
    same_values = np.isclose(*(np.sort(x.reshape(len(x), -1))[:, -4:] for x in images), atol=1e-12).all(axis=1)
    moved = ~np.isclose(*images, atol=1e-12).all(axis=(1, 2))
    rows = [
        ["Events; jets selected", f"{cnn['cutflow']['events']:,}; {cnn['cutflow']['selected']:,}"],
        ["Parton jets that score above 0.9", f"{scores[45:].sum() / scores.sum():.1%}"],
        ["Particle-level top jets within 0.02; 0.05 of 0.55", "; ".join(map(percent, near_on_particles.values()))],
        ["Parton jets within 0.02; 0.05 of 0.55", "; ".join(map(percent, near.values()))],
        ["Parton pairs whose tag flips at 0.55", percent(cnn["threshold"]["flips"])],
        ["Pairs with gluon and quark in one pixel", f"{cnn['same_pixel_pairs'] / cnn['cutflow']['selected']:.1%}"],
        ["Of those, images that differ nonetheless (first 50,000 events)", f"{moved[same_values].mean():.1%}"],
        [
            "Width without such pairs, last → first bin of delta_r",
            "{:.2g} → {:.2g}".format(*np.array(angle["width_without_same_pixel"])[[-1, 0]]),
        ],
    ]
    publish("paper.md", "numbers", ["Quantity, for `cnn`", "Value"], rows)


def limit():
    taggers = [irc.load_tagger("cnn"), irc.load_tagger("cnn-robust"), untrained(), irc.load_tagger("sum-z2")]
    results = {tagger.name: irc.study(irc.example_jets("partons"), tagger) for tagger in taggers}
    rows = []
    for name, result in results.items():
        for kind in ("soft", "collinear"):
            found = result.summary()["approach"][kind]
            widths = [measured({"value": found["width"][i], "error": found["width_error"][i]}) for i in (0, 1, 3, 6)]
            rows.append([name, kind, *widths, found["outcome"]])
    publish("paper.md", "approach", ["Tagger", "Limit", "As generated", "0.1", "0.001", "1e-6", "The change"], rows)
    with tempfile.TemporaryDirectory() as folder:
        draw(COMPARISONS["limit"], results, Path(folder, "x"))
        shutil.copy(Path(folder, "x.png"), DOCS / "figures/limit.png")


if __name__ == "__main__":
    limit()
    if sys.argv[1:]:
        recipe, folder = map(Path, sys.argv[1:])
        merging(recipe, folder, performance(recipe, folder))
