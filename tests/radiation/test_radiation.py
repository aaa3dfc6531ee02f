import awkward as ak
import fastjet
import numpy as np
import pytest
import toys

import coffea_irc as irc
from coffea_irc.core.boundary import as_jets
from coffea_irc.core.clustering import exclusive_subjets, next_to_merge
from coffea_irc.core.randomness import jet_keys
from coffea_irc.radiation.emitter import Emitter
from coffea_irc.radiation.merge import merge
from coffea_irc.radiation.single import Soft, Split
from coffea_irc.radiation.vanishing import Halving, SoftCloud


def emitter(jets, seed=0, **options):
    clean = as_jets(jets)
    return Emitter(clean, jet_keys(clean, seed), **options)


def assert_same_momentum(a, b, rtol=1e-12):
    for field in ("px", "py", "pz", "E"):
        np.testing.assert_allclose(ak.sum(a[field], axis=1), ak.sum(b[field], axis=1), rtol=rtol, atol=1e-9)


def test_merging_conserves_four_momentum(partons):
    pairs = irc.merge_gluon(partons)
    assert ak.all(ak.num(pairs.merged) == 3) and not ak.any(pairs.merged.pdgId == 21)
    assert_same_momentum(pairs.merged, pairs.unmerged)


def test_the_variables_of_a_known_pair():
    jets = toys.polar([[10.0, 100.0, 200.0]], 0.0, [[np.pi - 0.1, 0.2 - np.pi, 2.0]], pdgId=[[21, 2, 5]])
    pairs = irc.merge_gluon(jets)
    expected = (10 * np.sin(0.3), 0.3, 0.1 * np.cos(0.3))
    assert (pairs.pt_rel[0], pairs.delta_r[0], pairs.pl_ratio[0]) == pytest.approx(expected)


def test_jets_without_one_gluon_keep_their_row_and_are_counted():
    jets = toys.polar([[3.0, 2.0, 1.0]] * 3, 0.0, [[0.0, 0.2, 0.5]] * 3, pdgId=[[1, 2, 5], [1, 21, 5], [21, 21, 5]])
    pairs = irc.merge_gluon(jets)
    assert np.isnan(pairs.pt_rel).tolist() == [True, False, True]
    assert ak.num(pairs.merged).tolist() == [3, 2, 3]
    assert irc.study(jets, "mass", cuts=None).cutflow["not_one_gluon"] == 2


def test_merged_subjets_are_fastjets_next_step():
    jets = toys.random_jets(200)
    four = exclusive_subjets(as_jets(jets), 4)
    three = fastjet.ClusterSequence(
        toys.cartesian(jets), fastjet.JetDefinition(fastjet.kt_algorithm, 10.0)
    ).exclusive_jets(3)
    merged = merge(four, *next_to_merge(four, 4))
    np.testing.assert_allclose(merged.pt, ak.flatten(ak.sort(np.hypot(three.px, three.py), ascending=False)))


@pytest.mark.parametrize("theta", [0.05, 1e-8])
def test_daughters_are_theta_apart_about_their_parent(theta):
    jets = toys.random_jets(100, (1, 1))
    split = Split(theta).emit(emitter(jets)).to_awkward()
    np.testing.assert_allclose(split[:, 0].deltaR(split[:, 1]), theta, rtol=1e-6)
    np.testing.assert_allclose(ak.sum(split.pt * split.eta, axis=1), (jets.pt * jets.eta)[:, 0], atol=1e-10)


def test_exact_halves_conserve_momentum_and_direction_bit_for_bit():
    jets = toys.random_jets(200, (1, 40))
    split = Halving(0.0).emit(emitter(jets)).to_awkward()
    added = ak.num(split) - ak.num(jets)
    assert ak.all(added <= np.minimum(15, ak.num(jets) + 4)) and ak.all(added >= np.minimum(11, ak.num(jets) + 4))
    assert ak.all(split.pt[:, 1:] <= split.pt[:, :-1])
    assert [set(row) for row in (split.pz / split.px).tolist()] == [set(row) for row in (jets.pz / jets.px).tolist()]
    assert_same_momentum(split, jets)


def test_the_pieces_lie_about_their_parent():
    jets = toys.random_jets(50, (1, 1))
    split = Halving(0.01).emit(emitter(jets)).to_awkward()
    np.testing.assert_allclose((split.pt / jets.pt[:, 0]).to_numpy(), [1 / np.array([4, 4, 4, 8, 16, 16])] * 50)
    assert ak.all((split.deltaR(jets[:, 0]) > 0) & (split.deltaR(jets[:, 0]) < 0.01))
    np.testing.assert_allclose(ak.sum(split.pt * split.eta, axis=1), (jets.pt * jets.eta)[:, 0], atol=1e-10)


def test_a_soft_particle_covers_the_area():
    jets = toys.random_jets(10_000)
    soft = Soft(1e-3).emit(emitter(jets, radius=0.8)).to_awkward()[:, -1]
    np.testing.assert_allclose(soft.pt, 1e-3)
    area = soft.deltaR(ak.sum(jets, axis=1)).to_numpy() ** 2 / 0.64
    np.testing.assert_allclose(np.quantile(area, [0.1, 0.5, 0.9, 1]), [0.1, 0.5, 0.9, 1], atol=0.015)


def test_the_cloud_looks_everywhere():
    jets = toys.random_jets(500)
    soft = SoftCloud(1e-8).emit(emitter(jets, radius=0.8)).to_awkward()
    assert ak.all(ak.num(soft) == ak.num(jets) + 23)
    soft, axis, hardest = soft[:, -23:], ak.sum(jets, axis=1), ak.firsts(jets[ak.argsort(-jets.pt)])
    np.testing.assert_allclose(ak.sum(soft.pt, axis=1), 1e-8 * ak.sum(jets.pt, axis=1))
    a, b = ak.unzip(ak.combinations(soft, 2))
    for found in (soft.deltaR(axis) > 0.7, soft.deltaR(axis) < 0.003, soft.deltaR(hardest) < 0.003):
        assert ak.mean(ak.any(found, axis=1)) > 0.65
    assert ak.all(ak.any(a.deltaR(b) == 0, axis=1))


def test_pileup_weights_stay_with_their_momentum():
    jets = toys.polar([[500.0, 1e-3]] * 200, np.linspace(-2, 2, 200), 0.0, puppiWeight=[[0.9, 0.01]] * 200)
    for emission, more in ((Split(0.05), 0), (Halving(0.01), 0), (Soft(1.0), 1)):
        after = emission.emit(emitter(jets)).to_awkward()
        np.testing.assert_allclose(ak.sum(after.pt / after.puppiWeight, axis=1), 500 / 0.9 + 0.1 + more)


def test_random_numbers_follow_the_seed_and_the_jet_alone():
    jets = toys.random_jets(50)
    assert irc.augment(jets[::-1][:20], 3).tolist() == irc.augment(jets, 3)[::-1][:20].tolist()
    assert ak.all(ak.any(irc.augment(jets, 3).px != irc.augment(jets, 4).px, axis=1))
    assert ak.num(irc.augment(ak.concatenate([[[]], jets[:1]]))).tolist() == [0, len(jets[0]) + 4]


def test_field_policies():
    jets = toys.polar([[1000.0, 1e-9]] * 400, np.linspace(-2, 2, 400), 0.0, charge=[[1, -1]] * 400)
    softer = {
        p: Split(0.01).emit(emitter(jets, policy=p)).to_awkward().charge[:, 1]
        for p in ("inherit", "neutral", "sampled")
    }
    assert {policy: set(values.tolist()) for policy, values in softer.items()} == {
        "inherit": {1},
        "neutral": {0},
        "sampled": {1, -1},
    }


def test_augment_takes_a_radius_and_a_strength():
    jets = toys.polar(np.linspace(400, 600, 300)[:, None].tolist(), [[0.0]] * 300, [[0.0]] * 300)
    softest = {s: irc.augment(jets, radius=0.4, strength=s)[:, -1] for s in (0.01, 0.02)}
    assert 0.38 < ak.max(np.hypot(softest[0.01].eta, softest[0.01].phi)) < 0.401
    shares = {s: particle.pt.to_numpy() / jets.pt[:, 0].to_numpy() for s, particle in softest.items()}
    assert all(0.99e-3 * s < x.min() < x.max() < 1.01e-2 * s for s, x in shares.items())
    assert irc.augment(jets, strength=0).pt.tolist() == jets.pt.tolist()
    for wrong in ({"radius": 0}, {"strength": -1}):
        with pytest.raises(irc.IRCError, match=next(iter(wrong))):
            irc.augment(jets, **wrong)
