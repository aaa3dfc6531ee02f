import json

import numpy as np
import pytest
import toys

import coffea_irc as irc
from coffea_irc.cli import main
from coffea_irc.measure.shift import targets


def sample(rng, n, tilt=0.0, slope=0.0, kinds=("a", "b")):
    """Scores that rise with pT, whose spectrum has this slope."""
    label, pt = rng.integers(0, 2, n), 400 + 400 * rng.random(n) ** (1 + slope)
    score = rng.normal(label + tilt * (1 + label) + (pt > 600), 1)
    return {"score": score, "label": label, "pt": pt, "w": rng.choice([1.5, 1, -0.3], n), "kind": rng.choice(kinds, n)}


def shifted(s, **options):
    columns = {"weights": s["w"], "labels": s["label"], "by": {"pt": s["pt"], "kind": s["kind"]}}
    return irc.shift(None, s["score"], bins={"pt": [400, 600, 800]}, **columns | options)


def rates(s, cut, rows=True, w=1):
    return [np.average(s["score"] > cut, weights=s["w"] * w * rows * (s["label"] == label)) for label in (1, 0)]


@pytest.mark.parametrize("options", [{"working_points": [1.2]}, {"efficiencies": [0.5]}])
def test_against_numpy_at_the_nominal_threshold(options, monkeypatch, tmp_path):
    monkeypatch.setattr(targets, "SIZE", 1000)
    rng = np.random.default_rng(0)
    nominal, others = sample(rng, 5000), {"x": sample(rng, 9000, 0.2, kinds=("c", "b")), "y": sample(rng, 700, -0.1)}
    result = irc.compare(shifted(nominal, **options), {name: shifted(s, **options) for name, s in others.items()})
    irc.write_report(result, tmp_path)
    summary = irc.load_result(tmp_path).summary()
    cut = summary["working_points"][0]["threshold"]
    assert cut == 1.2 or rates(nominal, cut)[0] == pytest.approx(0.5, abs=0.005)
    for where, rows in (({}, lambda s: True), ({"kind": "b"}, lambda s: s["kind"] == "b")):
        found = {e["variation"]: e for e in summary["dependence"] if e["bin"] == where}
        old = np.array(rates(nominal, cut, rows(nominal)))
        for name, s in others.items():
            new = np.array(rates(s, cut, rows(s)))
            expected = [*(new / old - 1), old[1] / new[1] - 1, 1 / np.linalg.norm(2 * (old - new) / (old + new))]
            keys = ("efficiency", "mistag", "rejection", "resilience")
            assert [found[name][key]["value"] for key in keys] == pytest.approx(expected)
        total = np.hypot(*(found[name]["rejection"]["value"] for name in others))
        assert found["total"]["rejection"]["value"] == pytest.approx(total)
    assert "Resilience" in (tmp_path / "report.html").read_text() and summary["samples"] == {"x": 9000, "y": 700}


def test_the_errors_cover():
    rng, found = np.random.default_rng(1), []
    for _ in range(120):
        parts = [shifted(sample(rng, 3000, tilt), working_points=[1.2], by={"pt": 500}) for tilt in (0, 0.3, 0.2)]
        found.append(irc.compare(parts[0], {"x": parts[1], "y": parts[2]}).summary()["dependence"])
    for position, key in ((0, "efficiency"), (0, "rejection"), (0, "resilience"), (2, "mistag"), (2, "efficiency")):
        entries = [entry[position][key] for entry in found]
        toys.assert_covers(entries, np.mean([entry["value"] for entry in entries]))


def test_reweighting_removes_a_difference_of_spectra():
    rng = np.random.default_rng(2)
    nominal, other = sample(rng, 20_000), sample(rng, 20_000, slope=2)
    results = shifted(nominal, working_points=[1.2]), {"steep": shifted(other, working_points=[1.2])}
    plain, fair = (irc.compare(*results, reweight=by).summary()["dependence"][0]["efficiency"] for by in (None, "pt"))
    assert plain["value"] < -5 * plain["error"] and abs(fair["value"]) < 3 * fair["error"]
    cell = [2 * s["label"] + (s["pt"] > 600) for s in (nominal, other)]
    factors = (np.bincount(cell[0], nominal["w"]) / np.bincount(cell[1], other["w"]))[cell[1]]
    assert fair["value"] == pytest.approx(rates(other, 1.2, w=factors)[0] / rates(nominal, 1.2)[0] - 1)


def test_what_cannot_be_compared():
    s = sample(np.random.default_rng(3), 200)
    nominal = shifted(s, working_points=[1.0])
    cases = {
        "nominal thresholds": shifted(s, working_points=[2.0]),
        "another tagger": shifted(s, working_points=[1.0], name="other"),
        "differs from the nominal one in by": shifted(s, working_points=[1.0], by={"pt": s["pt"]}),
        "no jets where": shifted(s | {"pt": np.minimum(s["pt"], 599)}, working_points=[1.0]),
    }
    for message, other in cases.items():
        with pytest.raises(irc.IRCError, match=message):
            irc.compare(nominal, {"x": other}, reweight="pt")


def test_a_fileset_with_a_nominal_dataset(tmp_path, particles, no_figures, capsys):
    for name, rows in (("pythia", slice(300)), ("other", slice(300, 700))):
        toys.write_rows(
            tmp_path / f"{name}.parquet", toys.cartesian(particles.constituents[rows]), label=particles.label[rows]
        )
    (tmp_path / "set.json").write_text(json.dumps({x: [str(tmp_path / f"{x}.parquet")] for x in ("other", "pythia")}))
    line = ["shift", str(tmp_path / "set.json"), "--tagger", "girth", "--out", str(tmp_path / "out"), "--nominal"]
    assert main([*line, "herwig"]) == 1 and "other, pythia" in capsys.readouterr().err
    assert main([*line, "pythia"]) == 0
    found = irc.load_result(tmp_path / "out").summary()
    scores, cut = irc.load_tagger("girth")(particles[:700])[::2, 0], found["working_points"][0]["threshold"]
    assert np.mean(scores[:150] > cut) == 0.5 and len(found["shifts"]) == 3 * 6
    assert found["dependence"][0]["efficiency"]["value"] == pytest.approx(np.mean(scores[150:] > cut) / 0.5 - 1)
