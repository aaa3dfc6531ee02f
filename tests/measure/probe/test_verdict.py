import pickle

import awkward as ak
import ml_dtypes
import numpy as np
import pytest
import toys
import zoo
from scipy.special import expit

import coffea_irc as irc
from coffea_irc.measure.probe import result as probe_result

SAFE, UNSAFE, OPEN = "safe", "unsafe", "inconclusive"
LIMITS = ("soft", "collinear")


def verdicts(jets, tagger, **options):
    result = irc.probe(jets, tagger, **options)
    return tuple(result.limit(name)["verdict"] for name in LIMITS)


@pytest.mark.parametrize("name", zoo.TEXTBOOK)
def test_textbook_exponents(particles, name):
    summary = irc.probe(particles[: 2000 if name == "pixels" else 300], name).summary()
    for limit, power in zip(LIMITS, zoo.TEXTBOOK[name], strict=True):
        assert summary[limit]["verdict"] == (SAFE if power else UNSAFE)
        assert summary[limit]["exponent"] == pytest.approx(power, abs=0.1)
        assert (summary[limit]["plateau"] is None) == bool(power)


@pytest.mark.parametrize(
    "name", [name for name in zoo.ZOO if "float16" not in name.split() and "soft-drop" not in name]
)
def test_the_zoo_and_its_reports(particles, name):
    tagger, *expected = zoo.ZOO[name]
    result = irc.probe(particles[:200], tagger)
    for limit, truth in zip(LIMITS, expected, strict=True):
        found = result.limit(limit)
        assert truth in (None, found["verdict"])
        if truth == UNSAFE:
            assert found["plateau"] > found["noise_floor"] and found["affected"][-2] > 0
            assert not abs(found["exponent"]) > 0.1
            before, after = irc.load_tagger(tagger)(result.counter_example(limit))[:, 0]
            example = found["cause"]["example"]
            assert after != before and after - before == pytest.approx(example["after"] - example["before"], rel=0.2)
        elif truth and "slow" not in name and "under" not in name:
            assert found["mean"][-1] <= 2 * found["noise_floor"] + 1e-12 * found["mean"][0]


def correlator(jets, beta):
    a, b = ak.unzip(ak.combinations(jets, 2))
    return (
        ak.sum(a.pt * b.pt * np.where(a.deltaR(b) > 0, a.deltaR(b) ** beta, 0), axis=1) / ak.sum(jets.pt, axis=1) ** 2
    )


def opening(jets):
    """arccos rounds an angle of zero one way only."""
    a, b = ak.unzip(ak.combinations(ak.values_astype(jets, "f4"), 2))
    return ak.sum(a.E * b.E * a.deltaangle(b), axis=1) / ak.sum(jets.E, axis=1) ** 2


def strict(jets):
    if ak.min(jets.pt) < 1e-30:
        raise ValueError("too soft for float32")
    return ak.sum(jets.pt**0.2, axis=1)


CASES = {
    "tiny units": (lambda j: 1e-30 * toys.mass(j), SAFE, SAFE),
    "huge units and offset": (lambda j: 1e25 * (toys.mass(j) + 1e4), SAFE, SAFE),
    "unsafe in tiny units": (lambda j: 1e-30 * ak.num(j), UNSAFE, UNSAFE),
    "cut-off far below any physics": (lambda j: ak.sum(j.pt > 1e-7, axis=1), UNSAFE, UNSAFE),
    "logarithm": (lambda j: ak.sum(np.log(j.pt), axis=1), UNSAFE, UNSAFE),
    "only at a finite angle": (lambda j: correlator(j, 0), SAFE, UNSAFE),
    "too slow to tell": (lambda j: correlator(j, 0.02), SAFE, OPEN),
    "arccos": (opening, SAFE, SAFE),
    "rounded output": (lambda j: np.round(ak.to_numpy(toys.spread(j)), 3), SAFE, SAFE),
    "fails at the last depth": (strict, SAFE, UNSAFE),
    "one bad member": (lambda j: np.stack([toys.mass(j), j.pt[:, 0]], axis=1), SAFE, UNSAFE),
}


@pytest.mark.parametrize("case", CASES)
def test_hard_cases(case):
    tagger, *expected = CASES[case]
    assert verdicts(toys.random_jets(200, (5, 20)), tagger) == tuple(expected)


RNG = np.random.default_rng(0)
NO_EVIDENCE = {
    "at no scale": lambda j: expit(zoo.count(j) + 30.0).astype("f4"),
    "moves at no scale": lambda j: ak.sum(j.pt / ak.sum(j.pt, axis=1), axis=1),
    "different scores each time": lambda j: toys.mass(j) + RNG.normal(0, 0.002, len(j)),
    "in its batch": lambda j: zoo.mass(j) - zoo.mass(j).mean(),
    "other jets": lambda j: zoo.padded(j)[0].mean(axis=1) + zoo.girth(j),
    "the other jets": lambda j: np.random.default_rng(0).random(len(j)),
    "erratically": lambda j: np.sin(1e16 * zoo.mass(j)),
}


@pytest.mark.parametrize("cause", NO_EVIDENCE)
def test_never_safe_without_evidence(particles, cause):
    summary = irc.probe(particles[:150], NO_EVIDENCE[cause]).summary()
    assert all(summary[limit]["verdict"] == OPEN and cause in summary[limit]["reason"] for limit in LIMITS)


def test_unmasked_padding_is_found_in_a_chunk_of_one_jet(particles):
    assert "batch" in irc.probe(particles[:1], NO_EVIDENCE["other jets"]).limit("soft")["reason"]


def test_the_floor_of_a_half_precision_score_is_its_step(particles):
    found = irc.probe(particles[:150], lambda j: (0.5 + zoo.girth(j)).astype(ml_dtypes.bfloat16)).limit("collinear")
    assert found["verdict"] == SAFE and found["noise_floor"] == 2.0**-8 and np.isnan(found["exponent"])


def test_a_fault_in_two_jets_is_left_open(particles):
    inputs = {"odd": np.arange(200) < 2}
    found = irc.probe(particles[:200], lambda j, odd: toys.mass(j) + odd * ak.num(j), inputs=inputs).limit("soft")
    assert found["verdict"] == OPEN and "only 2 of 200" in found["reason"]


@pytest.mark.parametrize("rows", [[], [0], range(60), np.arange(600) % 30])
def test_few_distinct_jets_are_never_safe(particles, rows):
    found = irc.probe(particles[np.array(rows, int)], "mass").summary()["soft"]
    assert found["verdict"] == OPEN and "at least 100" in found["reason"]


def test_copies_of_a_jet_make_no_fault_of_its_rounding(particles):
    noisy = zoo.ZOO["mass in float32"][0]
    assert verdicts(particles[np.arange(3000) % 150], noisy) == (SAFE, SAFE)


@pytest.mark.parametrize("name", ["cnn", "cnn-robust"])
def test_pixel_edges_are_not_unsafety(particles, name):
    assert verdicts(particles[:200], name) == (SAFE, SAFE)


def test_a_chance_cancellation_at_the_larger_scale_is_no_plateau(particles):
    """In every other jet, a step that only the unnudged jet crosses undoes the change at z = 1e-4."""
    jets = particles.constituents[:400]
    total = ak.sum(jets.pt, axis=1).to_numpy()

    def tagger(j, start, steps):
        rise = ak.sum(j.pt, axis=1) / start - 1
        return 1 + rise - steps * 0.995e-4 * ((rise > 0.9e-4) & (rise < 1.1e-4))

    assert verdicts(jets, tagger, inputs={"start": total, "steps": np.arange(400) % 2}) == (SAFE, SAFE)


def test_the_hardest_of_few_partons_can_lose_its_lead(partons):
    assert verdicts(partons[:150], lambda j: j.deltaR(ak.sum(j, axis=1))[:, 0]) == (SAFE, UNSAFE)


def test_weights_do_not_touch_the_verdict(particles):
    assert verdicts(particles[:200], "multiplicity", weights=np.resize([1.0, -1.0], 200)) == (UNSAFE, UNSAFE)


def charged(jets):
    return ak.sum(jets.pt * abs(jets.charge), axis=1)


def test_the_field_policy_decides_for_tracks(particles):
    assert verdicts(particles[:150], charged) == (SAFE, UNSAFE)
    assert verdicts(particles[:150], charged, fields="inherit") == (SAFE, SAFE)


@pytest.mark.parametrize(
    ("tagger", "limit", "words"),
    [
        (lambda j: toys.mass(j[:, :100]), "collinear", "truncation at about 100 particles"),
        (lambda j: toys.mass(j[:, :24]), "collinear", "truncation at"),
        (lambda j: ak.num(j[:, :100]), "soft", "cut at about 100 particles"),
        (charged, "collinear", "tells species apart"),
        ("multiplicity", "soft", "anywhere"),
        ("multiplicity", "collinear", "any parent"),
        ("sum-z2", "collinear", "not linear in each"),
        ("max-distance", "soft", "beyond"),
        (zoo.ZOO["pT above 1 GeV"][0], "collinear", "threshold"),
        (zoo.ZOO["nested: close soft pairs"][0], "soft", "soft pair"),
        (zoo.ZOO["local: soft count near the axis"][0], "soft", "small region"),
        (lambda j: ak.sum(j.pt > 1e-7, axis=1), "soft", "cut-off"),
    ],
)
def test_the_cause_is_named(particles, tagger, limit, words):
    assert words in irc.probe(particles[:400], tagger).limit(limit)["cause"]["meaning"]


def test_the_counter_example_is_where_the_cause_says(particles, tmp_path):
    irc.probe(particles[:150], "leading-fraction").save(tmp_path / "r")
    result = irc.load_result(tmp_path / "r")
    cause, (before, after) = result.limit("collinear")["cause"], result.counter_example("collinear")
    assert before.px.tolist() == particles.constituents[cause["example"]["row"]].px.tolist() and len(after) > len(
        before
    )
    assert cause["parent_rank"] == 1
    assert cause["distance"] == pytest.approx(before[0].deltaR(ak.sum(before, axis=0)))
    counts = ak.num(particles.constituents[:150])
    assert cause["multiplicity"] == [ak.min(counts), ak.max(counts)]
    with pytest.raises(irc.IRCError, match="not unsafe"):
        result.counter_example("soft")


def counted(function):
    def tagger(jets):
        tagger.calls += len(jets)
        return function(jets)

    tagger.calls = 0
    return tagger


@pytest.mark.parametrize("name", ["PFN, float32", "EFN, float32", "slow: theta^0.1", "slow: z^0.1", "mass in float32"])
def test_the_budget_of_evaluations(particles, name):
    tagger = counted(zoo.ZOO[name][0])
    irc.probe(particles[:100], tagger)
    assert tagger.calls <= 24 * 100
    tagger.calls = 0
    irc.probe(particles[:100], tagger, verdict_only=True)
    assert tagger.calls <= 12 * 100


def test_the_gate_stops_at_the_fault(particles):
    irc.assert_safe(particles[:150], "mass")
    with pytest.raises(AssertionError, match="inconclusive"):
        irc.assert_safe(particles[:5], "mass")
    tagger = counted(zoo.sum_z2)
    with pytest.raises(AssertionError, match=r"stopped after 32 jets.*\ncollinear: unsafe.*not linear"):
        irc.assert_safe(particles, tagger)
    assert tagger.calls < 500
    cutflow = irc.probe(particles, "sum-z2", verdict_only=True).cutflow
    assert cutflow["selected"] + cutflow["not_needed"] == 2000 and cutflow["selected"] < 100


@pytest.mark.parametrize("tagger", ["girth", "multiplicity", zoo.ZOO["rare: 8% of jets"][0]])
def test_chunks_and_their_order_do_not_matter(particles, tagger):
    whole = irc.probe(particles[:300], tagger)
    cuts = ((200, 300), (0, 0), (0, 1), (1, 200))
    parts = sum(pickle.loads(pickle.dumps(irc.probe(particles[a:b], tagger))) for a, b in cuts)
    toys.assert_same(whole, parts)
    toys.assert_close(whole.summary(), parts.summary(), ignore={"row"})


def test_a_large_sample_keeps_its_rare_fault_and_its_share(particles, monkeypatch):
    monkeypatch.setattr("coffea_irc.measure.probe.descent.KEPT", 300)
    monkeypatch.setitem(probe_result.TABLE_SIZES, "evidence", 300)
    noisy = zoo.Net(ml_dtypes.bfloat16).efn
    rare = irc.probe(particles, lambda j: noisy(j) + zoo.rare(j, 0.01) * zoo.count(j)).limit("soft")
    assert rare["faulty_share"] == pytest.approx(zoo.rare(particles.constituents, 0.01).mean(), abs=1e-3)
    assert irc.probe(particles, "multiplicity").limit("soft")["faulty_share"] == pytest.approx(1, abs=0.15)
