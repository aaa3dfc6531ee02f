"""Efficiencies and shifts against plain NumPy."""

import awkward as ak
import numpy as np
import pytest
import toys
from coffea.analysis_tools import Weights
from scipy import stats

import coffea_irc as irc
from coffea_irc.measure.shift import targets

N = 600
RNG = np.random.default_rng(1)
JETS = toys.random_jets(N)
PT = ak.sum(JETS, axis=1).pt.to_numpy()
LABELS, PROCESS = RNG.integers(0, 2, N), np.sort(RNG.choice(["top", "W", "unmatched"], N))
NOMINAL = RNG.normal(1, 0.9, N)  # an eighth are negative
WEIGHTS = {
    "nominal": NOMINAL,
    "up": NOMINAL * RNG.lognormal(0, 0.3, N) * PT / 600,
    "down": NOMINAL + RNG.normal(0, 0.1, N),
}
EDGES = [200, 500, 800, 1200]


def no_soft(jets):
    return jets[jets.pt > 10]


EMISSIONS = {"soft": irc.Soft(pt=30.0), "split": irc.Split(angle=0.5), "no soft": no_soft}
AFTER = {name: toys.spread(emission(JETS)).to_numpy() for name, emission in EMISSIONS.items()}
BEFORE = toys.spread(JETS).to_numpy()


def shift(rows=slice(None), tagger=toys.spread, **options):
    columns = {"weights": {name: w[rows] for name, w in WEIGHTS.items()}, "labels": LABELS[rows]}
    columns |= {"by": {"pt": PT[rows], "process": PROCESS[rows]}, "bins": {"pt": EDGES}, "emissions": EMISSIONS}
    columns["showers"] = False
    return irc.shift(JETS[rows], tagger, **columns | options)


def chosen(entry):
    rows = {"all": LABELS >= 0, "signal": LABELS == 1, "background": LABELS == 0}[entry["jets"]]
    if "pt" in entry["bin"]:
        return rows & (entry["bin"]["pt"][0] <= PT) & (entry["bin"]["pt"][1] > PT)
    return rows & (entry["bin"]["process"] == PROCESS) if entry["bin"] else rows


def assert_numpy(summary, thresholds=None, sign=1, count=5 * 3 * 7):
    assert len(summary["shifts"]) == count * len(summary["working_points"])
    for entry in summary["shifts"]:
        rows, cut = chosen(entry), entry["threshold"] if thresholds is None else thresholds
        was, now = ((sign * y > sign * cut)[rows] for y in (BEFORE, AFTER.get(entry["variation"], BEFORE)))
        w, v = NOMINAL[rows], WEIGHTS.get(entry["variation"], NOMINAL)[rows]
        old, new = np.average(was, weights=w), np.average(now, weights=v)
        assert entry["count"] == rows.sum()
        assert (entry["efficiency"]["value"], entry["shift"]["value"]) == pytest.approx((old, new - old), abs=1e-12)
        error = np.linalg.norm(v * (now - new) / v.sum() - w * (was - old) / w.sum())
        floor = stats.beta.ppf(stats.norm.cdf(1), 1, w.sum() ** 2 / (w**2).sum())
        floor *= 1 if entry["variation"] in EMISSIONS else np.linalg.norm(v * w.sum() / v.sum() - w) / np.linalg.norm(w)
        assert entry["shift"]["error"] == pytest.approx(max(error, floor))


@pytest.mark.parametrize("options", [{"working_points": [0.5, 0.7]}, {"efficiencies": [0.3, 0.5]}])
def test_against_numpy_for_any_chunking(options, tmp_path):
    whole = shift(**options)
    assert_numpy(whole.summary())
    parts = [shift(slice(a, b), **options) for a, b in ((450, 600), (0, 0), (0, 1), (1, 450))]
    parts[0].save(tmp_path / "part.zip")
    toys.assert_close((irc.load_result(tmp_path / "part.zip") + sum(parts[1:])).summary(), whole.summary())
    assert whole.cutflow["selected_outside_bins_of_pt"] == ((PT < 200) | (PT >= 1200)).sum() > 0
    tagged = whole.tags()[{"variation": "up", "working_point": 0, "process": "top", "after": 1}].sum(flow=True).value
    cut = whole.working_points()[0]["threshold"]
    assert tagged == pytest.approx(WEIGHTS["up"][(PROCESS == "top") & (cut < BEFORE)].sum())


@pytest.mark.parametrize("sign", [1, -1])
def test_targets_are_met_by_the_signal(sign):
    summary = shift(efficiencies=[0.3, 0.8], signal_is_low=sign < 0).summary()
    assert_numpy(summary, sign=sign)
    found = [e["efficiency"]["value"] for e in summary["efficiencies"] if e["jets"] == "signal" and not e["bin"]]
    assert found == pytest.approx([0.3, 0.8], abs=0.006)


def test_targets_stay_exact_in_wide_cells(monkeypatch):
    monkeypatch.setattr(targets, "SIZE", 3000)
    monkeypatch.setattr(targets, "CELLS", 100)
    whole, parts = shift(), sum(shift(slice(i, None, 7)) for i in range(7))
    assert whole.tables["cells"]["shift"][0] > 0
    assert_numpy(whole.summary())
    toys.assert_close(parts.summary(), whole.summary())


@pytest.mark.parametrize("scores", [lambda x: x, lambda x: 1 / (1 + np.exp(-4 * x)), lambda x: 170 + 1e-3 * x])
def test_targets_are_near_on_many_jets_in_any_units(scores):
    y = scores(np.random.default_rng(0).normal(size=500_000))
    result = irc.shift(None, y, efficiencies=[0.01, 0.5, 0.9])
    assert len(result.tables["cells"]["low"]) <= targets.SIZE / 6
    assert [np.mean(y > point["threshold"]) for point in result.working_points()] == pytest.approx(
        [0.01, 0.5, 0.9], abs=5e-4
    )


def test_a_target_that_cannot_be_met_is_noted():
    scores = np.repeat([-10, 0.2, 0.8], 1000)
    notes = irc.shift(None, scores, efficiencies=[0.5]).summary()["notes"]
    assert "nearest efficiency is 33.3%" in notes[0] and "1,000 stored scores are -10 or -1" in notes[1]


def test_padded_jets_and_pandas():
    pd = pytest.importorskip("pandas")
    padded = ak.pad_none(ak.unflatten(BEFORE, np.tile([2, 0, 1, 3], 100)), 3, clip=True)
    weights = pd.DataFrame({"nominal": np.ones(400), "up": np.arange(400.0)})
    by = {"half": pd.cut(pd.Series(np.arange(400)), [-1, 199, 400]), "low": padded < 0.3}
    summary = irc.shift(None, padded, weights=weights, by=by, working_points=[0.5]).summary()
    found = {str(e["bin"]): e["efficiency"]["value"] for e in summary["shifts"]}
    assert found["{'half': '(-1, 199]'}"] == pytest.approx(np.mean(BEFORE[:300] > 0.5)) and found["{'low': 1}"] == 0


def test_a_threshold_for_each_jet():
    cuts = 0.2 + PT / 2000
    for given in (cuts, [cuts], {"tight": ak.Array(cuts)}):
        assert_numpy(shift(working_points=given).summary(), cuts)
    assert [p["threshold"] for p in shift(working_points=np.array([0.5, 0.6])).working_points()] == [0.5, 0.6]


def test_stored_scores_with_any_jets_or_none():
    axes = ak.sum(JETS, axis=1)
    table = ak.zip({"constituents": JETS, "label": LABELS}, depth_limit=1)
    options = {"weights": WEIGHTS, "bins": {"pt": EDGES}, "working_points": [0.5], "showers": False}
    for jets, more in ((None, {"by": {"pt": PT}}), (JETS, {}), (axes, {}), (table, {"labels": None})):
        result = irc.shift(jets, BEFORE[:, None], **{"labels": LABELS} | options | more)
        assert_numpy(result.summary(), count=2 * 3 * 4)
    with pytest.raises(irc.IRCError, match="twice"):
        result + result
    with pytest.raises(irc.IRCError, match="need the tagger itself"):
        irc.shift(JETS, BEFORE, emissions=EMISSIONS)


def test_events_with_coffeas_weights_and_missing_jets():
    counts = np.tile([2, 0, 1, 3], 100)
    event, factor = np.repeat(np.arange(400), counts), np.linspace(0.5, 2, 400)
    weights = Weights(400)
    weights.add("gen", NOMINAL[:400])
    weights.add("pu", np.ones(400), factor, 1 / factor)
    kept = np.arange(N) % 10 > 0
    jets = ak.unflatten(ak.mask(JETS, kept), counts)
    for tagger in (toys.spread, ak.unflatten(BEFORE, counts)):
        options = {"by": {"odd": np.arange(400) % 2, "era": "2018"}, "working_points": 0.6, "emissions": {}}
        result = irc.shift(jets, tagger, weights=weights, **options)
        assert (result.cutflow["empty"], result.sum_of_weights) == (60, pytest.approx(NOMINAL[:400].sum()))
        (entry,) = (e for e in result.summary()["shifts"] if e["bin"] == {"odd": 1} and e["variation"] == "puUp")
        rows = kept & (event % 2 == 1)
        old, new = (np.average(BEFORE[rows] > 0.6, weights=w[event[rows]]) for w in (NOMINAL, NOMINAL[:400] * factor))
        assert entry["shift"]["value"] == pytest.approx(new - old)


def test_the_intervals_cover():
    rng, found = np.random.default_rng(0), {"efficiency": [], "shift": []}
    for _ in range(300):
        x, w = rng.random(400), rng.choice([1.5, 1, -0.5], 400)
        weights = {"nominal": w, "tilted": w * (1 + x) * rng.lognormal(0, 0.2, 400)}
        (entry,) = irc.shift(None, x, weights=weights, working_points=[0.5]).summary()["shifts"]
        for key, entries in found.items():
            entries.append(entry[key])
    toys.assert_covers(found["efficiency"], 0.5, 0.12)
    toys.assert_covers(found["shift"], 0.875 / 1.5 - 0.5, 0.12)


def test_an_emissions_interval_covers():
    def scaled(jets):
        return ak.zip({name: 1.1 * jets[name] for name in ("px", "py", "pz", "E")})

    rng, toy = np.random.default_rng(0), np.repeat(np.arange(200), 300)
    jets = toys.polar(rng.uniform(100, 1100, (len(toy), 1)).tolist(), 0.0, 0.0)
    options = {"weights": rng.choice([1.5, 1, -0.5], len(toy)), "by": {"toy": toy}, "working_points": [660]}
    shifts = irc.shift(jets, lambda jets: jets.pt[:, 0], emissions=[scaled], showers=False, **options).summary()[
        "shifts"
    ]
    toys.assert_covers([entry["shift"] for entry in shifts[1:]], 0.06, 0.15)


def test_each_jet_is_scored_once_for_each_emission():
    sizes = []
    shift(tagger=lambda jets: (sizes.append(len(jets)), toys.spread(jets))[1], working_points=[0.1, 0.5, 0.9])
    assert sizes == [N] * 4 + [12, 12]  # the last are the fixed jets by which a function is known


def test_it_agrees_with_the_probe_also_for_an_ensemble(particles):
    options = {"weights": NOMINAL[:150], "working_points": [0.5], "seed": 3}
    sensitivity = irc.probe(particles[:150], "cnn-robust", **options).sensitivity()
    shifts = irc.shift(particles[:150], "cnn-robust", showers=False, **options).summary()["shifts"]
    assert len(shifts) == 9 and any(entry["shift"]["value"] for entry in shifts)
    for entry in shifts:
        (point,) = (p for p in sensitivity[entry["variation"]]["working_points"] if p["jets"] == entry["jets"])
        assert entry["shift"] == pytest.approx(point["efficiency_shift"], rel=0.2, abs=1e-12)
        assert entry["shift"]["value"] == pytest.approx(point["efficiency_shift"]["value"], abs=1e-12)
    scores = irc.scores(particles[:150], "cnn-robust", seed=3)
    tagged = [(scores[name].to_numpy() > 0.5).mean(axis=1) for name in ("nominal", shifts[0]["variation"])]
    assert shifts[0]["shift"]["value"] == pytest.approx(np.average(tagged[1] - tagged[0], weights=NOMINAL[:150]))


def test_scores_are_nested_like_the_jets():
    counts = np.tile([2, 0, 1, 3], 100)
    jets = ak.unflatten(ak.mask(JETS, np.arange(N) != 4), counts)
    scores = irc.scores(jets, toys.spread, emissions=EMISSIONS)
    assert scores.fields == ["nominal", *EMISSIONS] and ak.num(scores).tolist() == counts.tolist()
    for name, expected in (AFTER | {"nominal": BEFORE}).items():
        np.testing.assert_allclose(ak.flatten(scores[name]), np.where(np.arange(N) == 4, np.nan, expected))
    assert ak.num(irc.Soft(pt=1.0)(jets), axis=2)[0].tolist() == (ak.num(JETS[:2]) + 1).tolist()
    assert irc.scores(jets[:0], toys.spread).fields == ["nominal", "soft 1 GeV", "collinear 0.01", "collinear 0.05"]


@pytest.mark.parametrize("options", [{"working_points": [-1.0]}, {"efficiencies": [0.99999]}])
def test_a_jet_that_an_emission_empties_is_untagged(options):
    summary = irc.shift(JETS, toys.spread, emissions={"cut": lambda jets: jets[jets.pt > 100]}, **options).summary()
    emptied = ak.sum(ak.max(JETS.pt, axis=1) <= 100)
    lost = emptied + (summary["shifts"][0]["threshold"] > 0) * ak.sum(
        toys.spread(JETS[JETS.pt > 100][ak.max(JETS.pt, axis=1) > 100]) <= summary["shifts"][0]["threshold"]
    )
    assert summary["emptied_jets"] == {"cut": emptied} and summary["shifts"][0]["shift"]["value"] == pytest.approx(
        -lost / N
    )


def test_empty_bins_and_weights_that_cancel_have_no_numbers():
    result = irc.shift(
        None,
        [0.1, 0.9, 0.2],
        weights=[1, 1, -1],
        by={"x": [0.5, 2.5, 2.5]},
        bins={"x": [0, 1, 2, 3]},
        working_points=[0.5],
    )
    found = [(e["count"], e["efficiency"]["value"]) for e in result.summary()["efficiencies"][1:]]
    assert found == [(1, 0), (0, None), (2, None)]


def test_one_or_two_jets_give_no_certainty():
    weights = {"nominal": 1.0, "up": [1.2, 1.2, 0.8]}
    summary = irc.shift(None, [0.9, 0.9, 0.1], weights=weights, by={"x": [1, 2, 2]}, working_points=[0.5]).summary()
    assert [entry["shift"]["error"] for entry in summary["shifts"][1:]] == pytest.approx([0.5, 0.1])


def test_different_emissions_do_not_add():
    def cut_at(pt):
        return {"cut": lambda jets: jets[jets.pt > pt]}

    assert (shift(slice(50), emissions=cut_at(1)) + shift(slice(50, 99), emissions=cut_at(1))).cutflow["selected"] == 99
    with pytest.raises(irc.IRCError, match="emission cut"):
        shift(slice(50), emissions=cut_at(1)) + shift(slice(50, 99), emissions=cut_at(2))


def with_nan(values):
    return np.where(np.arange(N) == 7, np.nan, values)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"up": NOMINAL}}, "'nominal'"),
        ({"weights": {"nominal": NOMINAL, "up": NOMINAL[1:]}}, "weights up has 599 values"),
        ({"weights": {"nominal": NOMINAL, "up": with_nan(NOMINAL)}}, "jet 7 has nan in the weights up"),
        ({"weights": {"nominal": NOMINAL, "soft": NOMINAL}}, "rename one"),
        ({"weights": with_nan(NOMINAL), "tagger": BEFORE, "emissions": None}, "jet 7 has nan"),
        ({"tagger": with_nan(BEFORE), "emissions": None}, "jet 7 has NaN as its stored score"),
        ({"tagger": BEFORE - np.inf, "emissions": None}, "jet 0 has -inf in stored"),
        ({"emissions": {"x": irc.Soft(PT)}}, "one number"),
        ({"tagger": BEFORE[1:], "emissions": None}, "one score for each jet"),
        ({"by": {"pt": with_nan(PT)}}, "jet 7 has nan in the quantity pt"),
        ({"by": {"pt": PT, "kind": ["a", None] * 300}}, "jet 1 has None in the quantity kind"),
        ({"by": {"pt": PT, "kind": JETS.pt}}, "one number per event or per jet"),
        ({"by": {"pt": PT, "x": PT}}, "give it bins"),
        ({"by": {"pt": PROCESS}}, "give it no bins"),
        ({"by": {"pt": PT, "label": LABELS}}, "another name"),
        ({"bins": {"x": [1, 2]}}, "not among"),
        ({"bins": {"pt": [2, 1]}}, "rising"),
        ({"working_points": with_nan(PT)}, "jet 7 has nan in the threshold"),
        ({"working_points": PT[1:]}, "599 values"),
        ({"working_points": [np.nan]}, "finite"),
        ({"working_points": [0.5], "efficiencies": [0.5]}, "not both"),
        ({"efficiencies": [50]}, "between 0 and 1"),
        ({"emissions": {"x": lambda jets: jets[1:]}}, "got 600 jets and returned 599"),
        ({"emissions": {"x": lambda jets: jets[::-1]}}, "another jet in the place of jet"),
        ({"emissions": {"x": lambda jets: jets.pt}}, "'x' failed"),
        ({"emissions": {"x": irc.Soft}}, "functions from jets to jets"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(irc.IRCError, match=message):
        shift(**options)
