import json

import awkward as ak
import numpy as np
import pytest
import toys

import coffea_irc as irc
from coffea_irc.stats import extrapolation as limits
from coffea_irc.stats import quantiles


def exact_width(values, weights):
    order = np.argsort(values)
    return values[order][np.argmax(np.cumsum(weights[order]) >= 0.9 * weights.sum())]


@pytest.mark.parametrize("negative", [0.0, 0.2])
@pytest.mark.parametrize(
    "tagger", ["cnn", toys.spread, lambda jets: 1e3 * jets.pt[:, 0], lambda jets: 1e-4 * toys.spread(jets)]
)
def test_widths_against_exact_quantiles(partons, tagger, negative):
    weights = np.where(np.random.default_rng(0).random(len(partons)) < negative, -1.0, 1.0)
    pairs, tagger = irc.merge_gluon(partons), irc.load_tagger(tagger)
    change = abs(tagger(pairs.unmerged) - tagger(pairs.merged))
    for name, found in irc.study(partons, tagger, weights=weights).summary()["variables"].items():
        index = np.digitize(getattr(pairs, name), found["edges"]) - 1
        bins = [index == i for i in range(len(found["counts"]))]
        assert found["counts"] == [inside.sum() for inside in bins]
        assert sum(found["counts"]) + found["below"] + found["above"] == len(partons)
        exact = [np.mean([exact_width(member[inside], weights[inside]) for member in change.T]) for inside in bins]
        np.testing.assert_allclose(found["width"], exact, rtol=0.02)


def test_score_bins_pixels_and_flips_against_direct_counts(partons):
    pairs, tagger = irc.merge_gluon(partons), irc.load_tagger(toys.spread)
    unmerged, merged = tagger(pairs.unmerged)[:, 0], tagger(pairs.merged)[:, 0]
    result = irc.study(partons, tagger, threshold=0.6)
    by_score = result.hists["delta_r"].project("score").values()
    np.testing.assert_allclose(by_score, np.histogram(merged, 10, (0, 1))[0] * partons.weight[0], rtol=1e-6)
    summary = result.summary()
    assert summary["threshold"]["flips"]["value"] == pytest.approx(np.mean((unmerged > 0.6) != (merged > 0.6)))
    assert summary["threshold"]["share_within"]["0.05"]["value"] == pytest.approx(np.mean(abs(unmerged - 0.6) < 0.05))
    jets = pairs.unmerged
    gluon, quarks = jets[jets.pdgId == 21][:, 0], jets[jets.pdgId != 21]
    together = (gluon.E + quarks.E[ak.argmin(quarks.deltaR(gluon), axis=1, keepdims=True)][:, 0]) / ak.sum(
        jets.E, axis=1
    )
    in_one_pixel = (abs(irc.jet_image(jets) - together.to_numpy()[:, None, None]) < 1e-12).any(axis=(1, 2))
    assert summary["same_pixel_pairs"] == pytest.approx(in_one_pixel.sum(), rel=0.02)  # a third parton may join them


def test_chunks_add_up_to_the_whole(partons):
    parts = [irc.study(partons[a:b], toys.spread) for a, b in ((0, 0), (0, 1), (1, 700), (700, 700), (700, 3000))]
    toys.assert_same(sum(parts), irc.study(partons[:3000], toys.spread))


def test_what_cannot_be_measured_is_null_with_a_reason(partons):
    for jets, tagger, reason in (
        (partons[:20], toys.spread, "effective entries"),
        (partons[:0], toys.spread, "effective entries"),
        (partons[:3000], lambda jets: 1e15 * jets.pt[:, -1], "overflow"),
    ):
        found = json.loads(json.dumps(irc.study(jets, tagger).summary(), allow_nan=False))["variables"]["pt_rel"]
        assert set(found["width"]) == set(found["limit"]) == {None} and reason in " ".join(found["notes"])


def test_a_score_that_never_moves_has_zero_width(partons):
    found = irc.study(partons, lambda jets: np.ones(len(jets))).summary()["variables"]["delta_r"]
    assert set(found["width"]) == {0} and found["limit"][-1]["value"] == 0


@pytest.mark.parametrize("entries", [100, 3000])
def test_the_intervals_cover(entries):
    """Exponential changes whose 90% quantile is a known cubic."""
    rng, x = np.random.default_rng(1), np.linspace(0.5, 11.5, 12)
    truth = 0.05 + 0.02 * x - 0.002 * x**2 + 1e-4 * x**3
    edges = quantiles.change_axis((-6, 3, 16)).edges
    shares = np.diff(1 - np.exp(-np.log(10) * np.array([0, *edges, np.inf]) / truth[:, None]))
    counts = rng.poisson(entries * shares, (1500, *shares.shape)).astype(float)
    fits = [limits.limit(x, w[None], e[None]) for w, e in zip(*quantiles.width(counts, counts, edges), strict=True)]
    pulls = np.array([abs(fit["value"] - 0.05) / fit["error"] for fit in fits])
    assert np.mean(pulls < 1) == pytest.approx(0.68, abs=0.05)
    assert np.mean(pulls < 1.96) == pytest.approx(0.95, abs=0.025)


def test_members_do_not_average_the_error_down():
    x = np.arange(1.0, 9)
    y, errors = 0.1 + 0.01 * x, np.full(8, 0.01)
    one = limits.limit(x, y[None], errors[None])
    shifts = np.linspace(-0.02, 0.02, 20)
    many = limits.limit(x, y + shifts[:, None], np.tile(errors, (20, 1)))
    assert one["error"] == pytest.approx(np.sqrt(np.polyfit(x, y, 3, w=1 / errors, cov="unscaled")[1][-1, -1]))
    assert (many["value"], many["error"]) == pytest.approx((0.1, np.hypot(one["error"], shifts.std(ddof=1))))
