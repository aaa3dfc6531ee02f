"""The shower weights as variations of a shift, against plain NumPy."""

import json

import awkward as ak
import numpy as np
import pytest
import toys
from scipy import stats

import coffea_irc as irc
from coffea_irc.cli import main
from coffea_irc.radiation import showers

TABLE = irc.example_jets("particles", 600)
LABELS, WEIGHTS = TABLE.label.to_numpy(), np.random.default_rng(0).normal(1, 0.5, 600)
# The first few are too soft for the weights, and make up a bin of their own.
SCALE = np.where(np.arange(600) < 30, 0.2, 1)
JETS = toys.cartesian(TABLE.constituents) * SCALE
SCORES, PT = ak.num(JETS).to_numpy() + np.linspace(0, 0.9, 600), ak.sum(JETS, axis=1).pt.to_numpy()
FACTORS = irc.shower_weights(JETS)


def shift(rows=slice(None), **options):
    columns = {"weights": WEIGHTS[rows], "labels": LABELS[rows], "bins": {"pt": [100, 200, 850, 1000]}}
    return irc.shift(JETS[rows], SCORES[rows], **columns | options)


@pytest.mark.parametrize("cut", [{"working_points": [90]}, {"efficiencies": [0.4]}])
def test_shifts_are_those_of_the_jets_that_have_weights(cut, tmp_path):
    result = shift(**cut)
    summary = result.summary()
    assert summary["cutflow"]["selected_without_shower_weights"] == 30 and len(summary["shifts"]) == 2 * 3 * 4
    known = json.loads(showers.ACCURACY.read_text())["one class"]
    for entry in summary["shifts"]:
        low, high = entry["bin"].get("pt", (0, np.inf))
        if high == 200:
            assert (
                entry["shift"] == {"value": None, "error": None, "accuracy": None} and entry["efficiency"]["value"] >= 0
            )
            continue
        rows = {"all": LABELS >= 0, "signal": LABELS == 1, "background": LABELS == 0}[entry["jets"]]
        rows = rows & (low <= PT) & (high > PT) & (SCALE == 1)
        tagged, w = SCORES[rows] > entry["threshold"], WEIGHTS[rows]
        v = w * FACTORS[entry["variation"]].to_numpy()[rows]
        for own in (LABELS[rows] == label for label in set(LABELS[rows])):
            v[own] *= w[own].sum() / v[own].sum()
        old, new = np.average(tagged, weights=w), np.average(tagged, weights=v)
        error = np.linalg.norm(v * (tagged - new) / v.sum() - w * (tagged - old) / w.sum())
        floor = known["floor"] * stats.norm.pdf(stats.norm.ppf(entry["efficiency"]["value"]))
        expected = {"value": new - old, "error": error, "accuracy": np.hypot(floor, known["share"] * (new - old))}
        assert entry["shift"] == pytest.approx(expected)
    (sum(shift(slice(i, i + 25), **cut) for i in range(0, 600, 25)) * 1).save(tmp_path / "x.zip")
    added = irc.load_result(tmp_path / "x.zip")
    toys.assert_close(added.summary()["shifts"], summary["shifts"])
    np.testing.assert_allclose(added.lund_plane().values(), result.lund_plane().values(), atol=1e-12)


@pytest.mark.parametrize(
    "cut", [{"efficiencies": 0.4}, {"working_points": {"sliding": PT / 10}, "signal_is_low": True}]
)
def test_the_lund_plane_adds_up_to_the_shift(cut):
    result = shift(**cut) * 3.0
    for jets in ("signal", "background", "all"):
        total = result.curves(None, jets).shift[0, 1, 0, 0]
        assert abs(total) > 0.03 and result.lund_plane(jets=jets).sum() == pytest.approx(total, rel=2e-3)


def test_no_lund_plane_where_the_shift_is_null():
    result = shift(slice(100))
    assert np.isnan(result.curves().shift).all() and np.isnan(result.lund_plane().values()).all()
    with pytest.raises(irc.IRCError, match="position"):
        result.lund_plane("fsr_up")


@pytest.mark.parametrize(("other", "cause"), [({"labels": None}, "no labels"), ({"radius": 0.4}, "another radius")])
def test_samples_of_other_jets_are_not_compared(other, cause):
    with pytest.raises(irc.IRCError, match=cause):
        irc.compare(shift(slice(300), radius=1.0), {"other": shift(slice(300, None), **other)})


def test_jets_without_labels_get_the_accuracy_of_a_mixture():
    labelled, unlabelled = (shift(labels=labels).summary() for labels in (np.ones(600), None))
    one, mixed = (summary["shifts"][0]["shift"] for summary in (labelled, unlabelled))
    assert one["value"] == pytest.approx(mixed["value"]) and mixed["accuracy"] > 1.3 * one["accuracy"]
    assert "mixture" in unlabelled["notes"][0] and "mixture" not in labelled["notes"][0]


def test_no_estimate_where_no_jet_has_weights():
    for result in (
        shift(radius=1.5),
        shift(slice(30)),
        irc.shift(irc.example_jets("partons", 50), "mass", emissions={}),
    ):
        summary = result.summary()
        assert not summary["shifts"] and "no estimate" in summary["notes"][0]
        assert summary["cutflow"]["selected_without_shower_weights"] == summary["cutflow"]["selected"]
        assert list(result.tags().axes["variation"]) == ["nominal"]
    assert not shift(showers=False).summary()["notes"]


def test_a_users_variation_keeps_its_name():
    ours = shift().curves().shift
    result = shift(weights={"nominal": WEIGHTS, "fsr_up": 2 * WEIGHTS})
    assert result.variations == ["fsr_up", "fsr_down, estimated", "fsr_up, estimated"]
    np.testing.assert_allclose(result.curves().shift[:, 1:], ours)
    compared = irc.compare(shift(working_points=90), {"fsr_up": shift(slice(300), working_points=90, showers=False)})
    assert compared.variations == result.variations
    np.testing.assert_allclose(compared.curves().shift[:, 1:], shift(working_points=90).curves().shift)


def test_stored_scores_use_the_constituents_of_a_file(shared, tmp_path):
    path, name = shared / "nanoaod/pfnano.root", "particleNet_TvsQCD"
    options = ["--stored", name, "--pt", "300", "2000", "--working-points", "0.01", "--out", str(tmp_path)]
    assert main(["shift", str(path), *options]) == 0
    assert (tmp_path / "shower-plane.png").exists() and "(method)" in (tmp_path / "report.html").read_text()
    events = toys.uproot.open(path)["Events"].arrays(["FatJet_pt", f"FatJet_{name}", "genWeight"])
    pt, score, w = (ak.flatten(x).to_numpy() for x in ak.broadcast_arrays(*ak.unzip(events)))
    factor = irc.shower_weights(irc.read(path)).fsr_up.to_numpy()
    rows = (pt >= 300) & (pt < 2000) & np.isfinite(factor)
    old, new = (np.average(score[rows] > 0.01, weights=x[rows]) for x in (w, w * factor))
    assert json.loads((tmp_path / "summary.json").read_text())["shifts"][1]["shift"]["value"] == pytest.approx(
        new - old
    )
    assert main(["shift", str(path), *options, "--no-showers"]) == 0
    assert not json.loads((tmp_path / "summary.json").read_text())["shifts"]
