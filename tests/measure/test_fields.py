"""Fields of the particles keep their meaning, and do not go stale."""

import awkward as ak
import numpy as np
import pytest
import toys

import coffea_irc as irc

JETS = toys.random_jets(150, (8, 30))
DEFINITIONS = {
    "dR": lambda j: j.deltaR(ak.sum(j, axis=1)),
    "deta": lambda j: j.eta - ak.sum(j, axis=1).eta,
    "x0": lambda j: 0.01 - j.deltaphi(ak.sum(j, axis=1)),
    "ptrel": lambda j: j.pt / ak.sum(j.pt, axis=1),
    "x1": lambda j: np.log(j.E),
    "weight": lambda j: j.E / ak.sum(j.E, axis=1),
}
UNKNOWN = {
    "standardised": lambda j: 4 * (DEFINITIONS["dR"](j) - 0.2),
    "kt": lambda j: j.pt * DEFINITIONS["dR"](j),
    "in core": lambda j: DEFINITIONS["dR"](j) < 0.2,
    "rank": lambda j: ak.argsort(ak.argsort(j.pt)),
}


def weighted(values):
    return lambda j: ak.sum(j.pt * np.cos(values(j)), axis=1)


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_stored_field_gives_what_a_computed_one_does(name):
    jets = ak.with_field(JETS, ak.values_astype(DEFINITIONS[name](JETS), "f4"), name)
    stored, computed = irc.probe(jets, weighted(lambda j: j[name])), irc.probe(JETS, weighted(DEFINITIONS[name]))
    for limit in ("soft", "collinear"):
        assert stored.limit(limit)["verdict"] == computed.limit(limit)["verdict"]
        np.testing.assert_allclose(stored.limit(limit)["mean"][:2], computed.limit(limit)["mean"][:2], rtol=1e-4)
    radiated = irc.augment(jets)
    np.testing.assert_allclose(ak.flatten(radiated[name]), ak.flatten(DEFINITIONS[name](radiated)), atol=1e-6)


@pytest.mark.parametrize("name", UNKNOWN)
def test_one_of_unknown_formula_is_refused_only_if_it_is_read(name):
    jets, tagger = ak.with_field(JETS, UNKNOWN[name](JETS), "u"), weighted(lambda j: 1.0 * j["u"])
    with pytest.raises(irc.IRCError, match=r"field u.*intrinsic="):
        irc.probe(jets, tagger)
    assert irc.probe(jets, tagger, intrinsic="u", fields="inherit").limit("collinear")["verdict"] == "safe"
    assert irc.probe(jets, toys.mass).limit("collinear")["verdict"] == "safe"
    assert "u" not in irc.augment(jets).fields


@pytest.mark.parametrize("name", ["mask", "ptrel", "deta"])
def test_a_users_own_field_is_left_alone_whatever_its_name(name):
    rng = np.random.default_rng(0)
    own = ak.unflatten(rng.choice([0.0, 0.25, 1.0], ak.sum(ak.num(JETS))), ak.num(JETS))
    jets, seen = ak.with_field(JETS, own, name), set()

    def tagger(j):
        seen.update(ak.flatten(j[name]).tolist())
        return ak.sum(j.pt * j[name], axis=1)

    before = irc.probe(jets, tagger).tables["scores"]["before"][:, 0]
    np.testing.assert_allclose(np.sort(before), np.sort(ak.sum(JETS.pt * own, axis=1)))
    assert seen == {0, 0.25, 1}


def test_merging_refreshes_too(partons):
    jets = partons.constituents[:50]
    merged = irc.merge_gluon(ak.with_field(jets, np.log(jets.pt), "x1")).merged
    np.testing.assert_allclose(ak.flatten(merged.x1), ak.flatten(np.log(merged.pt)))


def test_particles_cannot_come_in_as_inputs_of_the_jet():
    with pytest.raises(irc.IRCError, match="no emission would reach it"):
        irc.probe(JETS, lambda j, pt: toys.mass(j) + ak.num(pt), inputs={"pt": JETS.pt})


@pytest.mark.parametrize("stored", [lambda j: j.pt * (j.charge != 0), lambda j: ak.num(j) + 0 * j.pt])
def test_a_gated_momentum_or_a_property_of_the_whole_jet_is_refused(stored):
    with pytest.raises(irc.IRCError, match="field u"):
        irc.probe(ak.with_field(JETS, stored(JETS), "u"), lambda j: ak.sum(j["u"], axis=1))


def test_a_field_with_a_coordinates_name_is_never_taken_for_it():
    share = JETS.pt / ak.sum(JETS.pt, axis=1)
    jets = ak.zip({f: JETS[f] for f in JETS.fields} | {"z": share, "pt": ak.values_astype(JETS.pt, "f4")})
    with pytest.raises(irc.IRCError, match="stored_z"):
        irc.tag(jets, lambda j: ak.sum(j.z**2, axis=1))
    found = irc.load_tagger(lambda j: ak.sum(j.stored_z * j.pt, axis=1))(jets)[:, 0]
    np.testing.assert_allclose(found, ak.sum(share * JETS.pt, axis=1))
    with pytest.raises(irc.IRCError, match="t stands for the energy"):
        irc.tag(ak.zip({"pt": JETS.pt, "eta": JETS.eta, "phi": JETS.phi, "t": 0.2}), "mass")


def test_jetclass_positions_are_recomputed(shared):
    jets = irc.read(shared / "jetclass/JetClassII_example.parquet")
    summary = irc.probe(jets, lambda j: ak.sum(j.pt * np.hypot(j.deta, j.dphi), axis=1)).summary()
    assert summary["soft"]["verdict"] == summary["collinear"]["verdict"] == "safe"
