"""Verdicts and sensitivities of the built-in taggers and ParticleNet: the table of docs/taggers.md.

python reproduce/taggers.py particlenet/
"""

import shutil
import sys
import tempfile
from pathlib import Path

import awkward as ak
import numpy as np
from pages import DOCS, publish

import coffea_irc as irc
from coffea_irc.measure.captions import Caption
from coffea_irc.measure.probe.figures import CONVERGENCE
from coffea_irc.report import figures

top, qcd = irc.example_jets("top"), irc.example_jets("qcd")
three = irc.merge_gluon(irc.example_jets("partons", 1000)).merged
particlenet = irc.load_tagger(sys.argv[1], signal="Tbqq", background="QCD", name="ParticleNet")


def row(tagger, name, jets, threshold):
    result = irc.probe(jets, tagger, working_points=[threshold])
    shifts, flips = zip(
        *((s["rank_shift"]["value"], s["working_points"][0]["flips"]["value"]) for s in result.sensitivity().values()),
        strict=True,
    )
    if name == "one parton":
        shifts = [np.nan] * 3  # every such jet has the same image, so there are no ranks
    cells = [" / ".join(f"{100 * x:.2f}".replace("nan", "\N{EN DASH}") for x in values) for values in (shifts, flips)]
    rows.append(
        [tagger.name, name, len(jets), *(result.limit(limit)["verdict"] for limit in ("soft", "collinear")), *cells]
    )
    return result


rows, drawn = [], {}
for tagger in [*map(irc.load_tagger, ("cnn", "cnn-robust", "mlp", "tau32", "template")), particlenet]:
    n = 300 if tagger is particlenet else 1000
    threshold = float(np.median(tagger(top[:n])))
    drawn[tagger.name] = row(tagger, "top", top[:n], threshold)
    row(tagger, "QCD", qcd[:n], threshold)
    if tagger.name == "cnn":
        for count, name in enumerate(("one parton", "two partons", "three partons"), 1):
            row(tagger, name, ak.to_packed(three[:, :count]), threshold)
publish(
    "taggers.md",
    "verdicts",
    ["Tagger", "Jets", "Number", "Soft", "Collinear", "Rank shift, %", "Tags flipped, %"],
    rows,
)

with tempfile.TemporaryDirectory() as folder:
    figures.draw(
        CONVERGENCE,
        {name: drawn[name] for name in ("cnn", "tau32", "ParticleNet")},
        Path(folder, "x"),
        Caption(selection="the bundled top jets"),
    )
    shutil.copy(Path(folder, "x.png"), DOCS / "figures/convergence.png")
