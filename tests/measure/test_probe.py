import awkward as ak
import numpy as np
import pytest
import toys
from scipy import special, stats

import coffea_irc as irc

TEXTBOOK = {  # soft and collinear exponents; 0 is a plateau
    "mass": (1, 2),
    "girth": (1, 2),
    "e2(0.5)": (1, 0.5),
    "e2": (1, 1),
    "e2(2)": (1, 2),
    "pixels": (1, 1),
    "sum-z2": (1, 0),
    "leading-fraction": (1, 0),
    "max-distance": (0, 1),
    "multiplicity": (0, 0),
}


def verdicts(jets, tagger, **options):
    result = irc.probe(jets, tagger, **options)
    return tuple(result.limit(name)["verdict"] for name in ("soft", "collinear"))


@pytest.mark.parametrize("name", TEXTBOOK)
def test_calibration_observables(particles, name):
    summary = irc.probe(particles[: 2000 if name == "pixels" else 300], name).summary()
    for limit, power in zip(("soft", "collinear"), TEXTBOOK[name], strict=True):
        assert summary[limit]["verdict"] == ("safe" if power else "unsafe")
        assert summary[limit]["exponent"] == pytest.approx(power, abs=0.15)
        assert (summary[limit]["plateau"] is None) == bool(power)


def single(jets):
    return ak.values_astype(jets, np.float32)


def girth32(jets):
    jets = single(jets)
    return ak.sum(jets.pt * jets.deltaR(ak.sum(jets, axis=1)), axis=1) / ak.sum(jets.pt, axis=1)


def correlator(jets, beta):
    a, b = ak.unzip(ak.combinations(jets, 2))
    return ak.sum(a.pt * b.pt * a.deltaR(b) ** beta, axis=1) / ak.sum(jets.pt, axis=1) ** 2


def opening(jets):
    """arccos resolves no angle below 1e-8, even in float64."""
    a, b = ak.unzip(ak.combinations(jets, 2))
    return ak.sum(a.E * b.E * a.deltaangle(b), axis=1) / ak.sum(jets.E, axis=1) ** 2


def rare(jets):
    return ak.sum(jets, axis=1).phi > 0.94 * np.pi


SAFE, UNSAFE, OPEN = "safe", "unsafe", "inconclusive"
RNG = np.random.default_rng(0)
CASES = {
    "tiny units": (lambda j: 1e-30 * toys.mass(j), SAFE, SAFE),
    "huge units and offset": (lambda j: 1e25 * (toys.mass(j) + 1e4), SAFE, SAFE),
    "unsafe in tiny units": (lambda j: 1e-30 * ak.num(j), UNSAFE, UNSAFE),
    "faint term": (lambda j: toys.mass(j) + 1e-6 * ak.num(j), UNSAFE, UNSAFE),
    "faint term in float32": (lambda j: girth32(j) + 1e-5 * ak.num(j), UNSAFE, UNSAFE),
    "3% of jets": (lambda j: toys.mass(j) + rare(j) * ak.num(j), UNSAFE, UNSAFE),
    "threshold": (lambda j: ak.sum(j.pt[j.pt > 0.5], axis=1), SAFE, UNSAFE),
    "truncation": (lambda j: toys.mass(j[:, :60]), SAFE, UNSAFE),
    "regulator far below any physics": (lambda j: ak.sum(j.pt > 1e-7, axis=1), UNSAFE, UNSAFE),
    "logarithm": (lambda j: ak.sum(np.log(single(j).pt), axis=1), UNSAFE, UNSAFE),
    "float32 mass": (lambda j: toys.mass(single(j)), SAFE, SAFE),
    "float32 girth": (girth32, SAFE, SAFE),
    "float32 cusp": (lambda j: correlator(single(j), 0.5), SAFE, SAFE),
    "rounded output": (lambda j: np.round(ak.to_numpy(toys.spread(j)), 3), SAFE, SAFE),
    "slow": (lambda j: correlator(j, 0.1), SAFE, SAFE),
    "too slow to tell": (lambda j: correlator(j, 0.03), SAFE, OPEN),
    "arccos": (opening, SAFE, SAFE),
    "constant": (lambda j: np.zeros(len(j)), SAFE, SAFE),
    "constant up to rounding": (lambda j: ak.sum(j.pt / ak.sum(j.pt, axis=1), axis=1), SAFE, SAFE),
    "random": (lambda j: RNG.random(len(j)), OPEN, OPEN),
    "random, seeded anew": (lambda j: np.random.default_rng(0).random(len(j)), OPEN, OPEN),
    "a little random": (
        lambda j: toys.mass(j) + RNG.normal(0, 0.002, len(j)),
        OPEN,
        OPEN,
    ),
    "one bad member": (lambda j: np.stack([toys.mass(j), j.pt[:, 0]], axis=1), SAFE, UNSAFE),
}


@pytest.mark.parametrize("case", CASES)
def test_hard_cases(particles, case):
    tagger, *expected = CASES[case]
    pairwise = case in ("float32 cusp", "slow", "too slow to tell", "arccos")
    assert verdicts(toys.random_jets(200, (5, 20)) if pairwise else particles[:400], tagger) == tuple(expected)


@pytest.mark.parametrize("name", ["cnn", "cnn-robust"])
def test_pixel_edges_are_not_unsafety(particles, name):
    assert verdicts(particles[:300], name) == (SAFE, SAFE)


@pytest.mark.parametrize("n", [0, 1, 10, 60])
def test_few_jets_are_never_safe(particles, n):
    found = irc.probe(particles[:n], "mass").summary()["soft"]
    assert found["verdict"] == OPEN and "at least 100" in found["reason"]


def test_weights_do_not_touch_the_verdict(particles):
    assert verdicts(particles[:200], "multiplicity", weights=np.resize([1.0, -1.0], 200)) == (UNSAFE, UNSAFE)


def test_the_field_policy_decides_for_tracks(particles):
    def charged(jets):
        return ak.sum(jets.pt * abs(jets.charge), axis=1)

    assert verdicts(particles[:150], charged) == (SAFE, UNSAFE)
    assert verdicts(particles[:150], charged, fields="inherit") == (SAFE, SAFE)


def test_flips_and_ranks_of_a_known_shift(particles):
    """The scalar pT rises by exactly the soft particle's."""
    jets, weights = particles[:600], np.random.default_rng(0).uniform(-0.2, 1, 600)
    pt = ak.to_numpy(ak.sum(jets.constituents.pt, axis=1))

    def crowded(j):
        return special.expit(15 + (ak.to_numpy(ak.sum(j.pt, axis=1)) - 850) / 30)

    summary = irc.probe(jets, crowded, weights=weights, soft_pt=5, working_points=[special.expit(15)]).summary()
    found = summary["sensitivity"]["soft 5 GeV"]
    flipped = np.average((pt < 850) & (pt + 5 > 850), weights=weights)
    point = found["working_points"][0]
    assert (point["flips"]["value"], point["efficiency_shift"]["value"]) == pytest.approx((flipped, flipped))
    exact = np.mean(stats.percentileofscore(pt, pt + 5, "mean") - stats.percentileofscore(pt, pt, "mean")) / 100
    assert found["rank_shift"]["value"] == pytest.approx(exact)
    assert [jet["row"] for jet in summary["most_affected"]] == np.argsort(pt)[:10].tolist()


def test_chunks_and_their_order_do_not_matter(particles):
    whole = irc.probe(particles[:300], "girth")
    parts = sum(irc.probe(particles[a:b], "girth") for a, b in ((200, 300), (0, 0), (0, 1), (1, 200)))
    toys.assert_same(whole, parts)
    np.testing.assert_array_equal(whole.tables["affected"]["pt"], parts.tables["affected"]["pt"])
    np.testing.assert_array_equal(whole.tables["scores"]["after"], parts.tables["scores"]["after"])


def test_the_gate(particles):
    irc.assert_safe(particles[:150], "mass")
    with pytest.raises(AssertionError, match="collinear: unsafe"):
        irc.assert_safe(particles[:150], "sum-z2")
    with pytest.raises(AssertionError, match="inconclusive"):
        irc.assert_safe(particles[:5], "mass")
