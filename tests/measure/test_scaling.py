import awkward as ak
import numpy as np
import pytest
import toys

import coffea_irc as irc
from coffea_irc.cli import main

CALLS = {
    "study": irc.study,
    "probe": irc.probe,
    "tag": lambda *a, **k: irc.tag(*a, keep_scores=True, **k),
    "shift at thresholds": lambda *a, weights: irc.shift(
        *a, weights={"nominal": weights, "x": abs(weights)}, working_points=[0.5]
    ),
    "shift at targets": lambda *a, weights: irc.shift(*a, weights={"nominal": weights, "x": abs(weights)}),
}


@pytest.mark.parametrize("kind", CALLS)
def test_scaling_is_weighting(kind, particles, partons):
    jets, w = (partons if kind == "study" else particles)[:300], np.random.default_rng(0).normal(1, 0.6, 300)

    def part(rows, k=1):
        return CALLS[kind](jets[rows], toys.spread, weights=k * w[rows])

    low, high = slice(120), slice(120, None)
    scaled, weighted = np.float64(8) * part(low) + part(high) / 4, part(low, 8) + part(high, 0.25)
    toys.assert_same(scaled, weighted)
    toys.assert_close(scaled.summary(), weighted.summary())
    assert scaled.cutflow["selected"] == 300
    with pytest.raises(irc.IRCError, match="cross section"):
        scaled * np.inf


def test_the_sum_of_weights_is_that_of_all_events(tmp_path, no_figures):
    counts, w = np.tile([0, 2, 0, 1, 0], 10), np.linspace(-1, 3, 50)
    jets = ak.unflatten(toys.random_jets(30), counts)
    cuts = irc.Cuts(pt=(600, None))
    parts = [irc.tag(jets[rows], "mass", weights=w[rows], cuts=cuts) for rows in (slice(1), slice(1, None))]
    assert sum(parts).sum_of_weights == pytest.approx(w.sum()) and irc.tag(jets, "mass").sum_of_weights == 50
    per_jet = irc.tag(jets, "mass", weights=ak.ones_like(ak.num(jets, axis=2)))
    assert per_jet.summary()["sum_of_weights"] is None
    with pytest.raises(irc.IRCError, match="per jet"):
        _ = per_jet.sum_of_weights


def test_files_keep_the_weights_of_events_without_jets(shared, tmp_path, no_figures):
    import uproot

    path = str(shared / "nanoaod/nano_tt_v15.root")
    total = uproot.open(path)["Events"]["genWeight"].array(library="np").astype(float).sum()
    main(["convert", path, "--out", str(tmp_path / "jets.parquet")])
    for source in (path, str(tmp_path / "jets.parquet")):
        main(["tag", source, "--tagger", "mass", "--chunksize", "9", "--out", str(tmp_path / "out")])
        assert irc.load_result(tmp_path / "out").sum_of_weights == pytest.approx(total)
    assert irc.tag(irc.read(path), "mass").summary()["sum_of_weights"] is None
