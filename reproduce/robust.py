"""cnn-robust against cnn, and the scan of the strength: the table and figure of docs/robust.md.

python reproduce/robust.py [strength-*.npz]    # for the figure, from: coffea-irc train --robust --strength S --bfloat16
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from pages import DOCS, publish

import coffea_irc as irc
from coffea_irc.core.boundary import as_jets
from coffea_irc.core.randomness import jet_keys
from coffea_irc.measure.drawing import colour_of
from coffea_irc.measure.words import measured
from coffea_irc.radiation.emitter import Emitter
from coffea_irc.radiation.single import Split
from coffea_irc.report.figures import STYLE
from coffea_irc.samples.splits import cached

top, qcd = (irc.read(folder) for folder in cached("top-test", "qcd-test"))
pairs = irc.merge_gluon(irc.example_jets("partons", 30_000))
jets = as_jets(np.concatenate([top.constituents[:5000], qcd.constituents[:5000]]))
split = Split(0.05).emit(Emitter(jets, jet_keys(jets, 0))).to_awkward()
SHIFTS = ["partons, pt_rel < 5 GeV", "partons, delta_r < 0.1", "particles, split at 0.05"]


def rejection(tagger):
    return (irc.tag(top, tagger) + irc.tag(qcd, tagger)).summary()["rejection"]["0.5"]


def rank_shifts(tagger):
    merged, unmerged = tagger(pairs.merged), tagger(pairs.unmerged)
    found = [irc.rank_shift(merged[near], unmerged[near], merged) for near in (pairs.pt_rel < 5, pairs.delta_r < 0.1)]
    return np.array([*found, irc.rank_shift(tagger(jets.to_awkward()), tagger(split))])


def compare():
    taggers = [irc.load_tagger(name) for name in ("cnn", "cnn-robust")]
    rejections, shifts = [rejection(t) for t in taggers], [rank_shifts(t) for t in taggers]
    rows = [["Rejection at 50% efficiency", *map(measured, rejections), ""]]
    for i, name in enumerate(SHIFTS):
        cells = [measured({"value": s[i, 0], "error": s[i, 1]}, 100, "%") for s in shifts]
        rows.append([f"Rank shift: {name}", *cells, f"{shifts[0][i, 0] / shifts[1][i, 0]:.1f}"])
    distinct = [np.mean([len(np.unique(member)) for member in t(top).T]) / len(top) for t in taggers]
    rows.append(["Distinct scores among the top jets", *(f"{share:.1%}" for share in distinct), ""])
    publish("robust.md", "comparison", ["", "`cnn`", "`cnn-robust`", "Ratio"], rows)

    if sys.argv[1:]:
        scan(taggers, rejections, shifts)


def scan(taggers, rejections, shifts):
    trained = {t.model.network.provenance["recipe"]["strength"]: t for t in map(irc.load_tagger, sys.argv[1:])}
    points = [(rejection(t), rank_shifts(t), strength) for strength, t in sorted(trained.items())]
    with plt.style.context(STYLE):
        figure, axes = plt.subplots(1, 2, figsize=(12, 4.8), layout="constrained")
        for ax, i in zip(axes, (1, 2), strict=True):
            x, y, error = np.transpose([(100 * s[i, 0], r["value"], r["error"]) for r, s, _ in points])
            ax.errorbar(x, y, error, fmt="o-", color="0.3", label="--robust, by strength")
            for *place, (_, _, strength) in zip(x, y, points, strict=True):
                ax.annotate(f"{strength:g}", place, (5, 5), textcoords="offset points", fontsize="small")
            for tagger, r, s, marker in zip(taggers, rejections, shifts, "sD", strict=True):
                ax.errorbar(
                    100 * s[i, 0],
                    r["value"],
                    r["error"],
                    fmt=marker,
                    label=tagger.name,
                    color=colour_of(irc.tag(top[:1], tagger)),
                )
            ax.set_xlim(left=0)
            ax.set_xlabel(f"Rank shift [%]: {SHIFTS[i]}")
            ax.set_ylabel("Rejection at 50% efficiency")
        said = f"{len(top):,} top and {len(qcd):,} QCD jets, pT 800\N{EN DASH}900 GeV, mass 130\N{EN DASH}210 GeV"
        figure.suptitle(f"Score: each network's output. Rejection on {said}", fontsize=11, x=0.01, ha="left")
        axes[0].legend(fontsize="small")
        figure.savefig(DOCS / "figures/strength.png", dpi=110)


compare()
