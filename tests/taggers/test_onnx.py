import json

import awkward as ak
import numpy as np
import onnx
import pytest
import toys
from scipy.special import expit

import coffea_irc as irc

JETS = toys.random_jets(120, (3, 30))
LENGTH = 48


def model(folder, variables, pooling="ReduceSum", softmax=True, pad=0):
    """Two classes: each input pooled over the particles."""
    tail = "Softmax <axis = 1>" if softmax else "Identity"
    text = f"""<ir_version: 8, opset_import: ["" : 11]>
    pool (float[N, 2, P] points) => (float[N, 2] out) {{
        pooled = {pooling} <axes = [2], keepdims = 0> (points)
        out = {tail} (pooled)
    }}"""
    onnx.save(onnx.parser.parse_model(text), folder / "model.onnx")
    info = {"median": 1, "norm_factor": 0.1, "lower_bound": -5, "upper_bound": 5, "pad": pad}
    group = {"var_names": variables, "var_infos": dict.fromkeys(variables, info), "var_length": LENGTH}
    config = {"input_names": ["points"], "output_names": ["label_top", "label_QCD"], "points": group}
    (folder / "preprocess.json").write_text(json.dumps(config))
    return folder / "model.onnx"


def expected(top, qcd):
    return expit(ak.to_numpy(0.1 * ak.sum(top - qcd, axis=1)))


@pytest.mark.parametrize("softmax", [True, False])
def test_kinematic_inputs_and_one_squashing(tmp_path, softmax):
    tagger = irc.load_tagger(model(tmp_path, ["pfcand_etarel", "part_deltaR"], softmax=softmax), signal="top")
    axis = ak.sum(JETS, axis=1)
    np.testing.assert_allclose(
        tagger(JETS)[:, 0], expected(np.sign(axis.eta) * (JETS.eta - axis.eta), JETS.deltaR(axis)), atol=1e-6
    )


def test_a_model_that_sees_its_padding_keeps_it(tmp_path):
    tagger = irc.load_tagger(model(tmp_path, ["part_pt_log", "part_mask"], "ReduceMean"), signal=["top"])
    np.testing.assert_allclose(tagger(JETS)[:, 0], expected(np.log(JETS.pt) / LENGTH, 1 / LENGTH), atol=1e-6)


def test_other_inputs_are_never_guessed(tmp_path):
    path = model(tmp_path, ["part_charge", "part_mask"])
    with pytest.raises(irc.IRCError, match=r"part_charge.*features=.*carry="):
        irc.load_tagger(path, signal="top")
    with pytest.raises(irc.IRCError, match=r"label_top, label_QCD; pass signal="):
        irc.load_tagger(path, carry=["part_charge"])
    carried = irc.load_tagger(path, signal="top", carry=["part_charge"])
    computed = irc.load_tagger(path, signal="top", features={"part_charge": lambda jets: abs(jets.charge)})
    np.testing.assert_allclose(carried(JETS)[:, 0], expected(JETS.charge, 1), atol=1e-6)
    np.testing.assert_allclose(computed(JETS)[:, 0], expected(abs(JETS.charge), 1), atol=1e-6)
    with pytest.raises(irc.IRCError, match="cannot be made from the particles' fields"):
        carried(toys.cartesian(JETS))
    assert irc.probe(JETS, carried).limit("soft")["verdict"] == "unsafe"


def test_per_jet_inputs(tmp_path):
    tagger = irc.load_tagger(model(tmp_path, ["sv_mass", "sv_mask"]), signal="top", carry=["sv_mass", "sv_mask"])
    vertices = JETS.charge[:, :2] + 2.0
    np.testing.assert_allclose(
        tagger(JETS, sv_mass=vertices, sv_mask=vertices > 0)[:, 0], expected(vertices, 1), atol=1e-6
    )


def test_missing_and_broken_files(tmp_path):
    path = model(tmp_path, ["part_pt", "part_mask"])
    path.write_text("junk")
    with pytest.raises(irc.IRCError, match=r"model.onnx: cannot be read"):
        irc.load_tagger(path, signal="top")
    (tmp_path / "preprocess.json").unlink()
    with pytest.raises(irc.IRCError, match="pass preprocess="):
        irc.load_tagger(path)
