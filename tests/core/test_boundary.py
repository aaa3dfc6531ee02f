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
    np.testing.assert_allclose(found["collinear"]["mean"][:2], clean["collinear"]["mean"][:2], rtol=1e-3)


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
    for weights in ([2, 7, 3], [[2, 2], [], [3, 3, 3]]):
        assert irc.tag(nested, "girth", weights=weights).hists["score"].sum().value == 13
    with pytest.raises(irc.IRCError, match=r"weights has 5 values.*unflatten"):
        irc.tag(nested, "girth", weights=[2, 2, 3, 3, 3])
    with pytest.raises(irc.IRCError, match="each jet of event 0"):
        irc.tag(nested, "girth", weights=[[2], [2], [3, 3, 3]])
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


@pytest.mark.parametrize(("scale", "cause"), [(1e3, "MeV"), (1e-3 / 2, "fractions")])
def test_other_units_do_not_pass_for_gev(tmp_path, scale, cause):
    with pytest.raises(irc.IRCError, match=cause):
        irc.read(toys.write_rows(tmp_path / "a.parquet", JETS, scale))
    found = irc.read(toys.write_rows(tmp_path / "a.parquet", JETS, 1e3), unit="MeV").constituents
    np.testing.assert_allclose(ak.sum(found.pt, axis=1), ak.sum(JETS.pt, axis=1))


def test_a_stated_unit_is_believed():
    assert irc.tag(irc.from_padded([[[30e3, 0, 0]]], ("pt", "eta", "phi"), unit="GeV"), "mass").cutflow["selected"] == 1


def test_a_mask_column_marks_the_padding():
    padded = np.array([[[400, 0.1, 2.0, 1], [90, 0.3, 2.2, 1], [400, 0.1, 2.0, 0]]], ">f4")
    assert irc.from_padded(padded, ("pt", "eta", "phi", "mask")).pt.tolist() == [pytest.approx([400, 90])]


def test_whole_jets_are_not_particles():
    with pytest.raises(irc.IRCError, match="constituents"):
        irc.probe(toys.polar([[500.0, 400.0]], 0.0, 0.0, area=2.0), "mass")


def test_only_named_cuts_apply():
    pt = ak.sum(JETS, axis=1).pt
    assert irc.tag(JETS, "mass", cuts=irc.Cuts(pt=(600, None))).cutflow["selected"] == ak.sum(pt >= 600)
    assert irc.Cuts() == irc.Cuts((800, 900), (130, 210)) and irc.Cuts(mass=(1, 2)).pt is None


def test_lists_of_inputs_never_change_meaning_with_the_chunk():
    nested = ak.unflatten(JETS[:4], [2, 2])
    tagger = irc.load_tagger(lambda _, x: ak.sum(x, axis=1))
    assert tagger(nested, x=np.array([[1.0, 2], [3, 4]]))[:, 0].tolist() == [3, 3, 7, 7]
    assert tagger(nested, x=ak.Array([[[1], [2]], [[3], [4, 5]]]))[:, 0].tolist() == [1, 2, 3, 9]
