"""Each number of a probe's summary, against a value that is worked out here."""

import awkward as ak
import numpy as np
import pytest
import toys
from scipy import stats

import coffea_irc as irc


def scalar_pt(jets):
    return ak.to_numpy(ak.sum(jets.pt, axis=1))


def test_the_curve_of_a_known_change(particles):
    """The scalar pT rises by exactly the soft fraction."""
    pt = scalar_pt(particles.constituents[:400])
    found = irc.probe(particles[:400], scalar_pt).summary()["soft"]
    scales = np.array(found["scales"][:-1])
    np.testing.assert_allclose(found["mean"][:-1], scales * pt.mean(), rtol=1e-5)
    np.testing.assert_allclose(found["mean_by_variant"]["SoftCloud"], found["mean"])
    np.testing.assert_allclose(found["mean_error"][:-1], scales * pt.std() / 20, rtol=1e-3)
    for q, values in found["quantiles"].items():
        np.testing.assert_allclose(values[:-1], scales * np.quantile(pt, float(q)), rtol=0.2)
    assert found["affected"] == [1, 1, 1, 1, 1, 0] and found["distinct_jets"] == 400
    assert found["noise_floor"] == pytest.approx(1e-14 * pt.mean(), rel=0.05)


def test_the_plateau_of_a_known_fault(particles):
    rng = np.random.default_rng(0)
    gain = rng.uniform(1, 3, 400) * (rng.random(400) < 0.25)
    found = irc.probe(particles[:400], lambda j, gain: toys.spread(j) + gain * ak.num(j), inputs={"gain": gain})
    found, changes = found.limit("soft"), 23 * gain[gain > 0]
    assert (found["plateau"], found["plateau_error"]) == pytest.approx(
        (changes.mean(), stats.sem(changes, ddof=0)), rel=1e-4
    )
    assert found["faulty_share"] == found["affected"][-1] == np.mean(gain > 0)
    assert found["member_verdicts"] == ["unsafe"] and f"In {len(changes)} of 400" in found["reason"]


def test_the_noise_floor_of_known_noise(particles):
    """Noise of 1e-4 that any change of the jet draws anew."""

    def noisy(jets):
        return toys.spread(jets) + 1e-4 * 2**0.5 * np.sin(1e9 * ak.num(jets) * scalar_pt(jets))

    summary = irc.probe(particles[:600], noisy).summary()
    for limit in ("soft", "collinear"):
        assert summary[limit]["verdict"] == "safe"
        assert 1.3e-4 < summary[limit]["noise_floor"] < 2.2e-4  # a difference of two, and the larger of two of those


def test_the_exponents_error_matches_its_scatter(particles):
    found = [irc.probe(particles[seed % 4 * 500 :][:500], "pixels", seed=seed).limit("collinear") for seed in range(24)]
    entries = [{"value": f["exponent"], "error": f["exponent_error"]} for f in found]
    toys.assert_covers(entries, np.mean([f["exponent"] for f in found]), 0.5)


@pytest.mark.parametrize("sign", [1, -1])
def test_flips_shifts_and_ranks_of_a_known_change(particles, sign):
    jets, weights = particles[:600], np.random.default_rng(0).uniform(-0.2, 1, 600)
    pt, label = scalar_pt(jets.constituents), jets.label.to_numpy()
    tagger = irc.load_tagger(lambda j: sign * scalar_pt(j) ** 2, signal_is_low=sign < 0)
    summary = irc.probe(jets, tagger, weights=weights, soft_pt=5, working_points=[sign * 840**2]).summary()
    found = summary["sensitivity"]["soft 5 GeV"]
    assert found["mean_change"] == pytest.approx(np.average(10 * pt + 25, weights=weights))
    assert [point["jets"] for point in found["working_points"]] == ["all", "background", "signal"]
    for point, rows in zip(found["working_points"], (label >= 0, label == 0, label == 1), strict=True):
        flips = pytest.approx(toys.share(((pt < 840) & (pt + 5 > 840))[rows], weights[rows]))
        assert point["flips"] == flips and point["efficiency_shift"] == flips
        assert point["efficiency"] == pytest.approx(toys.share(pt[rows] > 840, weights[rows]))
    passed = (pt[:, None] < pt) & (pt < pt[:, None] + 5)
    assert found["rank_shift"]["value"] == pytest.approx(passed.sum() / (600 * 599))

    worst, axes = np.argsort(-pt)[:10], ak.sum(jets.constituents, axis=1)
    for jet, row in zip(summary["most_affected"], worst, strict=True):
        expected = {name: getattr(axes, name)[row] for name in ("pt", "eta", "phi", "mass")}
        expected |= {"row": row, "before": sign * pt[row] ** 2, "after": sign * (pt[row] + 5) ** 2}
        assert {key: jet[key] for key in expected} == pytest.approx(expected) and jet["emission"] == "soft 5 GeV"


def test_the_lund_map_of_a_known_change(particles):
    """The change is the added pT, which is kt over the distance."""
    hists = irc.probe(particles, scalar_pt).hists
    counts, (angle, kt) = hists["lund_counts"].values(), hists["lund_counts"].axes.centers
    mean = hists["lund_sums"].values()[counts > 20] / counts[counts > 20]
    assert len(mean) > 30
    np.testing.assert_allclose(mean, np.exp(angle + kt)[counts > 20], rtol=0.35)


def test_a_default_threshold_outside_all_scores_gives_no_flips(particles):
    def flips(**options):
        return irc.probe(particles[:100], "mass", **options).sensitivity()["soft 1 GeV"]["working_points"][0]["flips"]

    assert np.isnan(flips()["value"])
    assert flips(working_points=[0.5]) == pytest.approx({"value": 0, "error": 1 - 0.1587 ** (1 / 100)}, rel=1e-3)


def test_any_labels_leave_the_verdict_alone(particles):
    summary = irc.probe(particles[:120], "girth", labels=np.arange(120) % 5, working_points=[0.1]).summary()
    assert summary["soft"]["verdict"] == "safe"
    assert [point["jets"] for point in summary["sensitivity"]["soft 1 GeV"]["working_points"]] == ["all"]
