import json

import awkward as ak
import numpy as np
import pytest
import toys

import coffea_irc as irc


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


def count(jets):
    return ak.num(jets) + toys.spread(jets)


def test_the_threshold_numbers_know_before_from_after(partons):
    weights = np.random.default_rng(0).uniform(-0.2, 1, 3000)
    pairs = irc.merge_gluon(partons[:3000])
    unmerged, merged = (ak.to_numpy(count(jets)) for jets in (pairs.unmerged, pairs.merged))
    for sign in (1, -1):
        tagger = irc.load_tagger(lambda jets, sign=sign: sign * count(jets), signal_is_low=sign < 0)
        result = irc.study(partons[:3000], tagger, weights=weights, threshold=sign * 3.55, score_range=(-5, 4))
        found, was, now = result.summary()["threshold"], merged > 3.55, unmerged > 3.55
        assert found["efficiency"] == pytest.approx(toys.share(was, weights))
        assert found["efficiency_shift"] == found["flips"] == pytest.approx(toys.share(1 * now - was, weights))
        assert result.summary()["share_outside_score_range"] == pytest.approx(1.0 * (sign > 0))


def test_fits_against_numpy(partons):
    found = irc.study(partons, toys.spread).summary()["variables"]["delta_r"]
    x, y, error = (
        np.convolve(found["edges"], [0.5, 0.5], "valid"),
        np.array(found["width"]),
        np.array(found["width_error"]),
    )
    limit, other = found["limit_all_scores"], found["limit_all_scores"]["variations"]
    np.testing.assert_allclose(limit["coefficients"], np.polyfit(x, y, 3, w=1 / error)[::-1], rtol=1e-6)
    assert limit["chi2"] == pytest.approx([np.sum(((np.polyval(limit["coefficients"][::-1], x) - y) / error) ** 2)])
    assert limit["ndf"] == [7] and limit["value"] == limit["coefficients"][0]
    fits = {"quadratic": (slice(None), 2), "quartic": (slice(None), 4)}
    for name, (rows, degree) in (
        fits | {"lower_bins_only": (slice(7), 3), "without_first_bin": (slice(1, None), 3)}
    ).items():
        assert other[name]["value"] == pytest.approx(np.polyfit(x[rows], y[rows], degree, w=1 / error[rows])[-1])


def test_widths_by_score_and_without_shared_pixels(partons):
    pairs, result = irc.merge_gluon(partons), irc.study(partons, toys.spread)
    merged = toys.spread(pairs.merged).to_numpy()
    change = abs(toys.spread(pairs.unmerged).to_numpy() - merged)
    rows = (pairs.pt_rel > 4) & (pairs.pt_rel < 6) & (merged > 0.5) & (merged < 0.6)
    assert result.widths("pt_rel", by_score=True)[0][0, 5, 6] == pytest.approx(np.quantile(change[rows], 0.9), rel=0.03)
    found = result.summary()["variables"]["delta_r"]
    without, whole = found["width_without_same_pixel"], found["width"]
    assert without[-1] == pytest.approx(whole[-1], rel=0.02) and without[0] != pytest.approx(whole[0], rel=0.02)


@pytest.mark.parametrize(
    ("tagger", "outcomes"),
    [
        ("girth", ("vanishes", "vanishes")),
        ("sum-z2", ("vanishes", "levels off")),
        ("multiplicity", ("levels off",) * 2),
        ("e2(0.1)", ("vanishes", "is still falling")),
        (lambda j: toys.spread(j) + 1e-5 * ak.num(j), ("levels off",) * 2),
    ],
)
def test_the_limit_itself(partons, tagger, outcomes):
    found = irc.study(partons[:2000], tagger).summary()["approach"]
    assert (found["soft"]["outcome"], found["collinear"]["outcome"]) == outcomes and found["jets"] == 100


def test_the_limit_against_an_analytic_value(partons):
    """Merging a collinear gluon adds 2 z(g) z(q) to the sum of squared fractions."""
    jets = partons.constituents[:100]
    gluon, quarks, total = jets[jets.pdgId == 21][:, 0], jets[jets.pdgId != 21], ak.sum(jets.pt, axis=1)
    quark = quarks[ak.argmin(quarks.deltaR(gluon), axis=1, keepdims=True)][:, 0]
    found = irc.study(jets, "sum-z2").approach()
    exact = exact_width((2 * gluon.pt * quark.pt / total**2).to_numpy(), np.ones(100))
    assert found["collinear"]["width"][-1] == pytest.approx(exact, rel=0.02)
    assert found["soft"]["width"][-1] / found["soft"]["width"][-2] == pytest.approx(0.1, rel=0.03)


def test_a_change_of_one_size_is_within_the_widths_error(partons):
    summary = irc.study(partons[:3000], lambda jets: ak.num(jets) / 5).summary()
    found = summary["variables"]["pt_rel"]
    assert abs(found["width"][3] - 0.2) < 2 * found["width_error"][3] < 0.002
    assert summary["approach"]["soft"]["width"] == pytest.approx([0.2] * 7)


def test_the_subsample_does_not_depend_on_the_chunking(partons):
    whole = irc.study(partons, "girth")
    assert 150 < whole.approach()["jets"] < 250
    toys.assert_close(
        whole.summary(), sum(irc.study(partons[i::9], "girth") for i in range(9)).summary(), {"variables"}
    )
