"""The settings of tau32 and of the template overlap, compared on validation jets.

python reproduce/tune.py
"""

from functools import partial

import awkward as ak
from pages import publish

import coffea_irc as irc
from coffea_irc.core.clustering import tau32
from coffea_irc.samples.splits import cached
from coffea_irc.taggers.observables import Observable
from coffea_irc.taggers.template import overlap

jets = ak.concatenate([irc.read(folder, max_jets=6000) for folder in cached("top-validation", "qcd-validation")])
candidates = [
    ("tau32", partial(tau32, beta=b, axes=a))
    for b, a in [(0.5, "WTA_KT_Axes"), (1, "WTA_KT_Axes"), (1, "OnePass_KT_Axes"), (2, "OnePass_KT_Axes")]
]
candidates += [("template", partial(overlap, cone=cone)) for cone in (0.06, 0.08, 0.1, 0.12, 0.15)]
rows = []
for name, function in candidates:
    summary = irc.tag(jets, Observable(name, function)).summary()
    setting = ", ".join(f"{key} {value}" for key, value in function.keywords.items())
    rows.append([name, setting, f"{summary['auc']['value']:.3f}", f"{summary['rejection']['0.5']['value']:.0f}"])
publish("taggers.md", "tuning", ["Tagger", "Setting", "AUC", "Rejection"], rows)
