import pickle

import awkward as ak
import numpy as np
import pytest
import toys

import coffea_irc as irc

JETS = toys.random_jets(40)


def test_a_callable_gets_sorted_float64_vectors_and_its_inputs():
    def tagger(jets, vertices):
        assert jets.px.type.content.content.primitive == "float64" and ak.all(jets.pt[:, 1:] <= jets.pt[:, :-1])
        return ak.sum(vertices, axis=1) + 0 * jets.charge[:, 0]

    vertices = ak.Array([[i, 1] for i in range(40)])
    assert irc.load_tagger(tagger)(ak.values_astype(JETS, "f4"), vertices=vertices)[:, 0].tolist() == list(range(1, 41))
    result = irc.probe(JETS, tagger, inputs={"vertices": vertices})
    assert not result.limit("soft")["mean"].any() and result.tagger["fingerprint"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda j: np.where(np.arange(len(j)) == 7, np.nan, 1), "returned nan for jet 7"),
        (lambda j: np.ones(3), r"shape \(3,\) for 40 jets"),
        (lambda j: j.pt, "no table of numbers"),
        (lambda j: None, "returned"),
        (lambda j: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_faulty_tagger_is_named(function, message):
    with pytest.raises(irc.IRCError, match=f"'<lambda>' .*{message}"):
        irc.tag(JETS, function)


def test_observables_against_awkward():
    z, pairs = JETS.pt / ak.sum(JETS.pt, axis=1), ak.combinations(JETS, 2)
    apart = pairs["0"].deltaR(pairs["1"])
    expected = {
        "mass": toys.mass(JETS),
        "girth": ak.sum(z * JETS.deltaR(ak.sum(JETS, axis=1)), axis=1),
        "e2(0.5)": ak.sum(pairs["0"].pt * pairs["1"].pt * apart**0.5, axis=1) / ak.sum(JETS.pt, axis=1) ** 2,
        "sum-z2": ak.sum(z**2, axis=1),
        "leading-fraction": ak.max(z, axis=1),
        "max-distance": ak.max(apart, axis=1),
        "multiplicity": ak.num(JETS),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(irc.load_tagger(name)(JETS)[:, 0], values, rtol=1e-9, err_msg=name)


def test_tau32_of_two_far_pairs():
    jets = toys.polar([[300.0, 20.0, 300.0, 10.0]], 0.0, [[0.0, 0.05, 0.8, 0.85]])
    assert irc.load_tagger("tau32")(jets)[0, 0] == pytest.approx(10 / 30, rel=0.03)


def test_template_overlap_finds_three_parton_tops(partons):
    template, tops = irc.load_tagger("template"), irc.merge_gluon(partons[:300]).merged
    assert np.median(template(tops)) > 0.9 > 0.3 > np.median(template(tops[:, :1]))


@pytest.mark.parametrize("name", ["cnn", "cnn-robust", "mlp", "tau32", "template"])
def test_built_ins_separate_top_from_qcd_and_take_no_jets(name, particles):
    tagger = irc.load_tagger(name)
    assert irc.tag(particles, tagger).summary()["auc"]["value"] > (0.94 if "cnn" in name else 0.85)
    assert tagger(particles[:0]).shape == (0, tagger.members)


def test_module_functions_travel_by_name(tmp_path, monkeypatch):
    (tmp_path / "my_score.py").write_text(
        "import threading\nlock = threading.Lock()\ndef f(j):\n  with lock: return j.pt[:, 0]"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")  # restores the path afterwards
    for source in ("my_score:f", f"{tmp_path}/my_score.py:f"):
        tagger = pickle.loads(pickle.dumps(irc.load_tagger(source)))
        np.testing.assert_allclose(tagger(JETS)[:, 0], ak.max(JETS.pt, axis=1))


def test_loading_errors_say_what_to_pass(tmp_path):
    for name in ("a.npz", "a.keras", "a.txt"):
        (tmp_path / name).write_text("junk")
    cases = {"cn": "one of cnn", "nowhere:f": "No module named", "os:nothing": "no attribute", 3: "not int"}
    cases |= {
        tmp_path / "a.npz": "a.npz: cannot be read",
        tmp_path / "a.keras": "a.keras",
        tmp_path / "a.txt": "module:name",
    }
    for source, message in cases.items():
        with pytest.raises(irc.IRCError, match=message):
            irc.load_tagger(source)
    with pytest.raises(irc.IRCError, match="does not take the option signal"):
        irc.load_tagger("mass", signal=["top"])
