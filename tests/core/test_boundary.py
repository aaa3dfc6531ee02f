import awkward as ak
import numpy as np
import pytest
import toys

import coffea_irc as irc

JETS = toys.random_jets(120)


def as_polar(jets, phi=0.0, sign=1):
    return toys.polar(jets.pt, jets.eta, jets.phi + phi, sign * jets.mass)


FORMS = {
    "none": lambda j: ak.pad_none(j, 50),
    "none in each field": lambda j: ak.zip({f: ak.pad_none(j[f], 50) for f in j.fields}),
    "zeros": lambda j: ak.zip({f: ak.fill_none(ak.pad_none(j[f], 50, clip=True), 0) for f in j.fields}),
    "slice": lambda j: ak.concatenate([j[:7], j, j[:3]])[7:-3],
    "float32": lambda j: ak.values_astype(j, np.float32),
    "reversed": lambda j: j[:, ::-1],
    "polar": as_polar,
    "negative mass": lambda j: as_polar(j, sign=-1),
    "phi out of range": lambda j: as_polar(j, 4 * np.pi),
    "nested": lambda j: ak.unflatten(j, [0, 100, 20]),
    "python lists": lambda j: j.tolist(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(form):
    other = FORMS[form](JETS)
    np.testing.assert_allclose(irc.jet_image(other), irc.jet_image(JETS), atol=1e-6)
    clean, found = (irc.probe(jets, "girth").summary() for jets in (JETS, other))
    np.testing.assert_allclose(found["soft"]["mean"][:4], clean["soft"]["mean"][:4], rtol=1e-4)
    np.testing.assert_allclose(found["collinear"]["mean"][:4], clean["collinear"]["mean"][:4], rtol=1e-4)


def test_empty_and_missing_jets_keep_their_rows_and_are_counted():
    jets = ak.concatenate([JETS[:2], [[], None], JETS[2:4]])
    assert np.isnan(irc.load_tagger(toys.mass)(jets)[:, 0]).tolist() == [False, False, True, True, False, False]
    result = irc.tag(jets, "mass", weights=[1, 1, None, None, 1, 1])
    assert result.cutflow == {"events": 6, "jets": 6, "empty": 2, "outside_window": 0, "selected": 4}


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("field", ["px", "pz", "E"])
def test_a_bad_momentum_names_its_jet(field, value):
    rows = JETS[:5].tolist()
    rows[3][1][field] = value
    with pytest.raises(irc.IRCError, match="jet 3 has a particle with a NaN or infinite"):
        irc.jet_image(rows)
    with pytest.raises(irc.IRCError, match="jet 1 of event 1"):
        irc.jet_image([rows[:2], rows[2:]])


def test_weights_go_by_row_or_by_jet():
    nested = ak.unflatten(JETS[:5], [2, 0, 3])
    for weights in ([2, 7, 3], [2, 2, 3, 3, 3], [[2, 2], [], [3, 3, 3]]):
        assert irc.tag(nested, "girth", weights=weights).hists["score"].sum().value == 13
    with pytest.raises(irc.IRCError, match="weights has 4 values"):
        irc.tag(nested, "girth", weights=[1, 1, 1, 1])
    with pytest.raises(irc.IRCError, match="jet 0 of event 2 has nan in weights"):
        irc.tag(nested, "girth", weights=[1, 1, np.nan])


@pytest.mark.parametrize(
    ("jets", "message"),
    [
        (np.zeros((3, 5, 4)), "from_padded"),
        (ak.flatten(JETS), "lists of particles"),
        (toys.polar([np.ones(10_001)], 0.0, 0.0), "above the limit"),
        (toys.polar([[-5.0]], 0.0, 0.0), "no positive"),
    ],
)
def test_what_is_no_jet_is_refused(jets, message):
    with pytest.raises(irc.IRCError, match=message):
        irc.jet_image(jets)


def test_padded_arrays_in_any_order_and_unit():
    jets = JETS[ak.argsort(JETS.pt, ascending=False)]

    def padded(*columns):
        return np.stack([ak.fill_none(ak.pad_none(c, 45, clip=True), 0).to_numpy() for c in columns], axis=-1)

    atlas = irc.from_padded(
        padded(1e3 * jets.pt, jets.eta, jets.phi, 1e3 * jets.E), ("pt", "eta", "phi", "E"), unit="MeV"
    )
    flow = irc.from_padded(padded(jets.pt, jets.rapidity, jets.phi + 7, jets.mass), ("pt", "rapidity", "phi", "mass"))
    turned = irc.from_padded(
        padded(jets.E, jets.px, jets.py, jets.pz).transpose(0, 2, 1), ("E", "px", "py", "pz"), axis=1
    )
    for found in (atlas, flow, turned):
        np.testing.assert_allclose(ak.flatten(found.pz), ak.flatten(jets.pz), rtol=1e-9)
        np.testing.assert_allclose(ak.flatten(found.E), ak.flatten(jets.E), rtol=1e-9)
