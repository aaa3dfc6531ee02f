"""Figure 5 of a saved study in your experiment's style.

python restyle.py irc-study
"""

import sys

import matplotlib.pyplot as plt
import mplhep

import coffea_irc as irc

result = irc.load_result(sys.argv[1])
with plt.style.context(mplhep.style.ATLAS):
    figure, (left, right) = plt.subplots(1, 2, figsize=(15, 6), layout="constrained")
    irc.plot.density(result, "pt_rel", ax=left)
    irc.plot.width(result, "pt_rel", ax=right)
    right.set_title(r"Simulation, $\sqrt{s}$ = 14 TeV", loc="right")
    figure.savefig("restyled.png")
