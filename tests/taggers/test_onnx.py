import json

import awkward as ak
import numpy as np
import onnx
import pytest
import toys
from scipy.special import expit

import coffea_irc as irc
from coffea_irc.taggers.engines import cache
from coffea_irc.taggers.loading import load_taggers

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


def custom(folder, graph, variable="part_pt", initializer=None, **side):
    folder.mkdir(exist_ok=True)
    parsed = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 11]> ' + graph)
    if initializer is not None:
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(initializer, "w"))
    onnx.save(parsed, folder / "model.onnx", **side)
    group = {"var_names": [variable], "var_length": LENGTH, "var_infos": {variable: {}}}
    (folder / "preprocess.json").write_text(json.dumps({"input_names": ["x"], "x": group}))
    return folder


SUM = "ReduceSum <axes = [2], keepdims = 0>"


@pytest.mark.parametrize(
    "graph",
    [
        f"g (float[4, 1, P] x) => (float[4, 1] y) {{ y = {SUM} (x) }}",
        f"g (double[N, 1, P] x) => (double[N, 1] y) {{ y = {SUM} (x) }}",
        f"g (float[N, 1, P] x) => (float[N, 1] y) {{ s = {SUM} (x) "
        "c = Constant <value = int64[2] {1, 1}> () y = Reshape (s, c) }",
    ],
)
def test_fixed_and_falsely_dynamic_batches_and_other_types(tmp_path, graph):
    np.testing.assert_allclose(
        irc.load_tagger(custom(tmp_path, graph))(JETS[:9])[:, 0], ak.sum(JETS.pt[:9], axis=1), rtol=1e-5
    )


def test_side_files_are_the_models_own_and_travel(tmp_path, monkeypatch):
    graph = f"g (float[N, 1, {LENGTH}] x) => (float[N, 1] y) {{ f = Flatten (x) y = MatMul (f, w) }}"
    side = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    one, two = (custom(tmp_path / str(k), graph, initializer=np.full((LENGTH, 1), k, "f4"), **side) for k in (1, 2))
    monkeypatch.chdir(two)
    tagger = irc.load_tagger(one)
    (one / "weights").unlink()
    cache._engines.clear()
    np.testing.assert_allclose(tagger(JETS)[:, 0], ak.sum(JETS.pt, axis=1), rtol=1e-5)
    assert tagger.digest != irc.load_tagger(two).digest


def test_saturated_probabilities_do_not_vouch_for_trimming(tmp_path):
    path = model(tmp_path, ["part_mask", "part_pt"], "ReduceMean", pad=3)
    config = json.loads((tmp_path / "preprocess.json").read_text())
    config["points"]["var_infos"] = {"part_mask": {"norm_factor": 30, "pad": 25}, "part_pt": {"norm_factor": 0}}
    (tmp_path / "preprocess.json").write_text(json.dumps(config))
    found = irc.load_tagger(path, signal="top", logits=True)(JETS)[:, 0]
    np.testing.assert_allclose(found, 25 + 5 * ak.num(JETS) / LENGTH, rtol=1e-5)


def test_a_carried_input_that_is_kinematic_follows_the_emission(tmp_path):
    graph = f"g (float[N, 1, P] x) => (float[N, 1] y) {{ y = {SUM} (x) }}"
    tagger = irc.load_tagger(custom(tmp_path, graph, "jet_pfcand_pt_log"), carry=["jet_pfcand_pt_log"])
    assert irc.probe(ak.with_field(JETS, np.log(JETS.pt), "jet_pfcand_pt_log"), tagger).limit("soft")["plateau"] > 100
    with pytest.raises(irc.IRCError, match="no emission"):
        irc.probe(JETS, tagger, inputs={"jet_pfcand_pt_log": np.log(JETS.pt)})


def test_its_options_do_not_reach_a_function_beside_it(tmp_path):
    path = str(model(tmp_path, ["part_charge", "part_mask"]))
    options = {"signal": ["top"], "carry": ["part_charge"], "preprocess": tmp_path / "preprocess.json"}
    (_, function), unused = load_taggers([path, "toys:spread"], options)
    assert not unused and np.allclose(function(JETS)[:, 0], toys.spread(JETS))
