"""Our fill by bin index against ``Hist.fill``, on one block of a 20-member study.

python benchmarks/filling.py
"""

import numpy as np
from run import timed

import coffea_irc as irc
from coffea_irc.core.jets import Jets
from coffea_irc.measure.histograms import bin_of, fill

study = irc.Study().resolved(irc.load_tagger("cnn"), Jets.none())
rng = np.random.default_rng(0)
score, change, weight = rng.random((10_000, 20)), rng.exponential(0.01, (10_000, 20)), rng.random((10_000, 1))
member, shared, x = np.arange(20), rng.integers(2, size=(10_000, 1)), rng.exponential(0.2, (10_000, 1))


def ours():
    hists = study.histograms(20)
    axes = hists["pt_rel"].axes
    bins = {"score": bin_of(axes["score"], score), "change": bin_of(axes["change"], change)}
    for name in study.bins:
        fill(hists[name], weight, member=member, same_pixel=shared, **bins, **{name: bin_of(hists[name].axes[name], x)})
    return hists


def theirs():
    hists = study.histograms(20)
    *columns, weights = (a.ravel() for a in np.broadcast_arrays(member, shared, score, x, change, weight))
    for name in study.bins:
        hists[name].fill(*columns, weight=weights)
    return hists


(fast, found), (slow, expected) = timed(ours, 7), timed(theirs, 7)
for name in study.bins:
    np.testing.assert_allclose(found[name].values(flow=True), expected[name].values(flow=True))
print(f"by index {1e3 * fast:.0f} ms, Hist.fill {1e3 * slow:.0f} ms: {slow / fast:.1f} times")
