"""The tree against FastJet's, and the shower weights against Pythia."""

import awkward as ak
import fastjet
import numpy as np
import pytest
import toys

import coffea_irc as irc
from coffea_irc.cli import main
from coffea_irc.core.boundary import as_jets
from coffea_irc.radiation import lund, showers

JETS = irc.example_jets("particles", 300).constituents


def fastjet_splittings(jet, line=(0, 0)):
    harder, softer = fastjet.PseudoJet(), fastjet.PseudoJet()
    if not jet.has_parents(harder, softer):
        return []
    angle, pt = harder.delta_R(softer), harder.pt() + softer.pt()
    masses = (max(x.m(), 0) for x in (jet, softer, harder))
    own = softer.pt() * angle, angle, softer.pt() / pt, pt, *masses, *line
    return [own, *fastjet_splittings(harder, line), *fastjet_splittings(softer, own[:2])]


def test_every_splitting_is_fastjets():
    sample = ak.concatenate([toys.cartesian(JETS[:30]), toys.cartesian(toys.random_jets(60, sizes=(1, 30)))])
    tree = lund.tree_of(as_jets(sample))
    for i, jet in enumerate(sample):
        massless = [fastjet.PseudoJet(*p) for p in zip(jet.px, jet.py, jet.pz, jet.p, strict=True)]
        sequence = fastjet.ClusterSequence(massless, fastjet.JetDefinition(fastjet.cambridge_algorithm, 50))
        expected = sorted(fastjet_splittings(sequence.inclusive_jets()[0]))
        found = sorted(map(tuple, tree.splittings[tree.offsets[i] : tree.offsets[i + 1]]))
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-4)


def test_a_soft_splitting_belongs_to_the_emission_above_it():
    """Two hard prongs, each a close pair, and a soft particle far from both."""
    tree = lund.tree_of(as_jets(toys.polar([[300, 20, 100, 10, 0.5]], [[0, 0.01, 0.3, 0.32, -0.9]], 0.0)))
    assert tree.parents.tolist() == [2, 2, 3, -1]
    assert lund.origins(tree.splittings[:, lund.KT], tree.parents, 1.0).tolist() == [2, 2, 2, 3]


def test_the_weights_give_the_shifts_of_generated_samples(tmp_path):
    """H to bb, at a radius between those of the fit."""
    passing = {}
    for seed, variation in enumerate(("nominal", "fsr-down", "fsr-up"), 1):
        options = ["--pt", "500", "900", "--radius", "0.7", "-n", "600", "--workers", "1", "--seed", str(seed)]
        assert main(["generate", "h", *options, "--variation", variation, "--out", str(tmp_path / variation)]) == 0
        passing[variation] = ak.num(irc.read(tmp_path / variation).constituents).to_numpy()
    weights, cut = irc.shower_weights(irc.read(tmp_path / "nominal")), np.median(passing["nominal"])
    down, up = (np.average(passing["nominal"] > cut, weights=np.asarray(w)) for w in ak.unzip(weights))
    true = np.mean(passing["fsr-up"] > cut) - np.mean(passing["fsr-down"] > cut)
    assert true > 0.15 and up - down == pytest.approx(true, abs=0.09)


def test_a_jets_weights_are_its_own_and_leave_most_of_the_sample():
    whole = irc.shower_weights(JETS)
    assert ak.concatenate([irc.shower_weights(JETS[i : i + 7]) for i in range(0, 300, 7)]).tolist() == whole.tolist()
    nested = irc.shower_weights(ak.unflatten(JETS, [0, 100, 200]))
    assert ak.num(nested).tolist() == [0, 100, 200] and ak.flatten(nested).tolist() == whole.tolist()
    for w in map(np.asarray, ak.unzip(whole)):
        assert w.mean() ** 2 / (w**2).mean() > 0.7


def test_the_weights_ignore_order_rotation_masses_and_float32():
    turned = toys.polar(*(ak.values_astype(x, np.float32) for x in (JETS.pt, -JETS.eta, JETS.phi + 2)))[:, ::-1]
    np.testing.assert_allclose(irc.shower_weights(turned).fsr_up, irc.shower_weights(JETS).fsr_up, rtol=1e-3)


def test_jets_outside_the_fit_have_no_weights():
    jet = toys.cartesian(JETS[:1])
    scaled = [jet * (pt / ak.sum(jet, axis=1).pt[0]) for pt in (199, 200, 2000, 2001)]
    empty, single = jet[:, :0], jet[:, :1] * (500 / jet.pt[0, 0])
    found = irc.shower_weights(ak.concatenate([*map(toys.cartesian, (*scaled, empty, single))]))
    assert np.isfinite(found.fsr_up).tolist() == [False, True, True, False, False, True]
    for jets, radius in ((jet, 1.5), (jet, 0.2), (irc.example_jets("partons", 5), None)):
        assert ak.all(np.isnan(irc.shower_weights(jets, radius=radius).fsr_down))
    assert len(irc.shower_weights(jet[:0])) == 0


def test_the_parts_add_up_to_the_weight_even_at_its_limit(monkeypatch):
    monkeypatch.setattr(showers, "LIMIT", 0.3)
    twins = ak.concatenate([JETS[:20], JETS[:20, :3]], axis=1)  # some particles are exactly collinear
    found = showers.estimate(as_jets(ak.concatenate([JETS, twins])), np.arange(320), with_parts=True)
    assert found.weights[1].max() == pytest.approx(np.exp(0.3))
    np.testing.assert_allclose(found.parts.sum(axis=(1, 2)), found.weights[1] - 1, atol=1e-4)
