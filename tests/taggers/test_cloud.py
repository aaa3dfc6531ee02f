import json
import pickle

import awkward as ak
import cloudpickle
import numpy as np
import onnx
import pytest
import toys
from scipy.special import expit

import coffea_irc as irc
from coffea_irc.taggers.engines import cache

JETS = toys.random_jets(130, (3, 30))
JETS = JETS[ak.argsort(JETS.pt, ascending=False)]
AXIS = ak.sum(JETS, axis=1)
Z = JETS.pt / ak.sum(JETS.pt, axis=1)


def pad(values, length, fill=0):
    return ak.fill_none(ak.pad_none(values, length, clip=True), fill).to_numpy()


def test_names_fields_and_functions():
    features = ["deta", "delta_y", "z", "charge", lambda jets: jets.pt**0.5]
    expected = [np.sign(AXIS.eta) * (JETS.eta - AXIS.eta), JETS.rapidity - AXIS.rapidity, Z, JETS.charge, JETS.pt**0.5]
    inputs = {"x": features, "mask": "mask", "whole": [toys.mass]}
    arrays = irc.Cloud(inputs, 20, dtypes={"mask": bool})(JETS)
    assert [(x.shape, x.dtype) for x in arrays.values()] == [((130, 20, 5), "f4"), ((130, 20), bool), ((130, 1), "f4")]
    np.testing.assert_allclose(arrays["x"], np.stack([pad(x, 20) for x in expected], axis=-1), rtol=1e-5, atol=1e-6)
    np.testing.assert_array_equal(arrays["mask"].sum(axis=1), np.minimum(ak.num(JETS), 20))
    np.testing.assert_allclose(arrays["whole"][:, 0], AXIS.mass, rtol=1e-5)
    swapped = irc.Cloud(inputs, 20, channels_first=True)(JETS)
    np.testing.assert_array_equal(swapped["x"], arrays["x"].swapaxes(1, 2))


def test_standardisation_and_order_come_before_the_cut_and_the_padding():
    numbers = {"mean": {"x": [2, 0]}, "std": {"x": [0.5, 1]}, "clip": {"x": 3}, "pad": {"x": -9}}
    found = irc.Cloud({"x": ["pt_log", "charge"]}, 10, order="deltaR", **numbers)(JETS)["x"]
    outermost = JETS[ak.argsort(JETS.deltaR(AXIS), ascending=False)]
    expected = np.minimum(np.maximum(2 * (np.log(outermost.pt) - 2), -3), 3)
    np.testing.assert_allclose(found[..., 0], pad(expected, 10, -9), atol=1e-6)
    np.testing.assert_array_equal(found[..., 1], pad(outermost.charge, 10, -9))


def test_empty_missing_and_nested_jets():
    cloud = irc.Cloud({"x": ["pt", lambda jets: jets.charge]}, 8)
    found = cloud(ak.unflatten(ak.mask(JETS[:4], [True, False, True, True]), [1, 0, 3]))["x"]
    np.testing.assert_array_equal(found, cloud(JETS[:4])["x"] * np.reshape([1, 0, 1, 1], (4, 1, 1)))
    assert cloud(JETS[:0])["x"].shape == (0, 8, 2) and not cloud(JETS[:2, :0])["x"].any()


def test_a_field_with_one_of_our_names_must_be_ours():
    cloud = irc.Cloud({"x": ["deta", "z"]}, 8)
    shifted = np.sign(AXIS.eta) * (JETS.eta - AXIS.eta + 0.005)
    np.testing.assert_array_equal(cloud(ak.with_field(JETS, shifted, "deta"))["x"], cloud(JETS)["x"])
    for name, values in (("deta", JETS.eta - AXIS.eta), ("z", JETS.charge * 1.0)):
        with pytest.raises(irc.IRCError, match=f"{name}.*something else"):
            irc.tag(
                ak.with_field(ak.with_name(JETS, None), values, name),
                irc.load_tagger(lambda x: x.sum(axis=(1, 2)), cloud=cloud),
            )


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        (["pt"], {}, "by name"),
        ({"x": []}, {}, "no feature"),
        ({"x": [3]}, {}, "a name or a function"),
        ({"x": ["ptlog"]}, {}, "needs 'ptlog'.*pt_log"),
        ({"x": [lambda jets: jets.pt[:, :2]]}, {}, "one value for each particle"),
        ({"x": ["pt"]}, {"length": 0}, "length"),
        ({"x": ["pt"]}, {"std": {"x": 0}}, "positive"),
        ({"x": ["pt"]}, {"mean": {"x": [1, 2]}}, "its 1 features"),
        ({"x": ["pt"]}, {"mean": {"pt": 1}}, "some of the inputs"),
    ],
)
def test_mistakes(inputs, options, message):
    with pytest.raises(irc.IRCError, match=message):
        irc.Cloud(inputs, **{"length": 8} | options)(JETS)


def test_a_function_of_arrays_with_features_that_only_real_jets_have():
    cloud = irc.Cloud({"q": [lambda jets, scale: jets.pt * jets.charge], "w": [lambda jets, scale: scale]}, 60)
    tagger = irc.load_tagger(lambda q, w: np.hstack((0 * w, q.sum(axis=1) * w - 2)), cloud=cloud, signal=1)
    scale = np.linspace(0, 0.01, len(JETS))
    expected = expit(ak.sum(JETS.pt * JETS.charge, axis=1).to_numpy() * scale - 2)
    np.testing.assert_allclose(tagger(JETS, scale=scale)[:, 0], expected, atol=1e-6)
    assert irc.probe(JETS, tagger, inputs={"scale": scale}).limit("collinear")["verdict"] == "unsafe"


def test_a_cut_at_the_length_is_unsafe():
    def verdict(length):
        cloud = irc.Cloud({"z": "z", "r": "deltaR"}, length)
        return irc.probe(JETS, irc.load_tagger(lambda z, r: (z * r).sum(axis=1), cloud=cloud)).limit("collinear")

    assert [verdict(length)["verdict"] for length in (60, 15)] == ["safe", "unsafe"]


def test_weavers_description_serves_any_model(tmp_path):
    info = {"median": 2, "norm_factor": 0.5, "lower_bound": -5, "upper_bound": 0.5, "pad": 0}
    group = {"var_names": ["part_pt_log"], "var_infos": {"part_pt_log": info}, "min_length": 12, "max_length": 20}
    path = tmp_path / "preprocess.json"
    path.write_text(json.dumps({"input_names": ["x"], "x": group}))
    expected = pad(np.minimum((np.log(JETS.pt) - 2) / 2, 0.5), 20)
    np.testing.assert_allclose(irc.Cloud.from_weaver(path)(JETS)["x"][:, 0], expected, atol=1e-6)
    found = irc.load_tagger(lambda x: x.mean(axis=2), preprocess=path)(JETS)[:, 0]
    np.testing.assert_allclose(found, expected.sum(axis=1) / np.clip(ak.num(JETS).to_numpy(), 12, 20), atol=1e-6)


CLOUD = irc.Cloud({"z": ["z"], "points": ["delta_eta", "delta_phi"], "mask": ["mask"]}, 56)
ARRAYS = CLOUD(JETS)


def onnx_file(folder, graph):
    onnx.save(onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 11]> ' + graph), folder / "net.onnx")
    return folder / "net.onnx"


COUNT = "m = Cast <to = 1> (c) n = ReduceSum <axes = [1]> (m)"


@pytest.mark.parametrize(
    "graph",
    [
        f"g (float[N,P,1] a, float[N,P,2] b, bool[N,P] c) => (float[N,1] n) {{ {COUNT} }}",
        f"g (float[3,56,1] a, float[3,56,2] b, int64[3,56,1] c) => (float[3,1,1] n) {{ {COUNT} }}",
        f"g (int32[N,P] mask, float[N,P,1] z) => (float[N,1] n, float[N,P] m) {{ c = Identity (mask) {COUNT} }}",
        f"g (float[N,P,1] a, float[N,P,2] b, float[N,P] c) => (float[N,1] y) {{ {COUNT} "
        "s = Constant <value = int64[2] {4, -1}> () y = Reshape (n, s) }",
    ],
)
def test_plain_onnx_files(tmp_path, graph):
    tagger = irc.load_tagger(onnx_file(tmp_path, graph), cloud=CLOUD)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(tagger))(JETS)[:, 0], ak.num(JETS))


def test_inputs_that_do_not_fit_are_shown(tmp_path):
    path = onnx_file(tmp_path, f"g (float[N,1,P] a, float[N,2,P] b, bool[N,P] c) => (float[N,1] n) {{ {COUNT} }}")
    with pytest.raises(irc.IRCError, match=r"b \(None, 2, None\).*points \(None, 56, 2\).*channels_first"):
        irc.load_tagger(path, cloud=CLOUD)


def efn(keras, length=None, as_dict=False):
    keras.utils.set_random_seed(0)
    z, points, mask = inputs = [keras.Input((length, x.shape[2]), name=name) for name, x in ARRAYS.items()]
    latent = keras.ops.sum(z * mask * keras.layers.Dense(16, "tanh")(5 * points), axis=1)
    outputs = [latent, keras.layers.Dense(2, "softmax")(keras.layers.Dropout(0.5)(latent))]
    return keras.Model(dict(zip(ARRAYS, inputs, strict=True)) if as_dict else inputs, outputs)


@pytest.mark.parametrize(("length", "as_dict"), [(None, False), (56, True)])
def test_keras_as_an_object_a_file_and_a_saved_model(keras, tmp_path, length, as_dict):
    model = efn(keras, length, as_dict)
    expected = model(ARRAYS if as_dict else list(ARRAYS.values()))[1].numpy()[:, 1]
    model.save(tmp_path / "m.keras")
    model.export(tmp_path / "exported", verbose=False)
    for source in (model, tmp_path / "m.keras", tmp_path / "exported"):
        tagger = irc.load_tagger(source, cloud=CLOUD, signal=1)
        np.testing.assert_allclose(tagger(JETS)[:, 0], expected, atol=1e-6)
    summary = irc.probe(JETS, irc.load_tagger(model, cloud=CLOUD, signal=1)).summary()
    assert (summary["soft"]["verdict"], summary["collinear"]["verdict"]) == ("safe", "safe")
    with pytest.raises(irc.IRCError, match="pass cloud="):
        irc.load_tagger(tmp_path / "m.keras", signal=1)


@pytest.mark.parametrize("as_dict", [False, True])
def test_a_keras_subclass_travels(keras, as_dict):
    class PFN(keras.Model):
        def __init__(self, **options):
            super().__init__(**options)
            self.particle = keras.layers.Dense(1)

        def call(self, inputs):
            points, mask = (inputs["points"], inputs["mask"]) if as_dict else inputs[1:]
            return keras.ops.sum(mask * keras.ops.exp(self.particle(points)), axis=1)

    model = PFN()
    expected = model(ARRAYS if as_dict else list(ARRAYS.values())).numpy()
    tagger = irc.load_tagger(model, cloud=CLOUD)
    arrived = cloudpickle.loads(cloudpickle.dumps(tagger))
    np.testing.assert_allclose(arrived(JETS), expected, rtol=1e-5)
    assert (irc.probe(JETS[:60], tagger) + irc.probe(JETS[60:], arrived)).limit("soft")["verdict"] == "unsafe"


def test_any_signature(keras, tmp_path):
    import tensorflow as tf

    def count(factor):
        specs = [tf.TensorSpec((None, None, 2), name="b"), tf.TensorSpec((None, None), tf.bool, name="a")]
        return tf.function(lambda b, a: {"n": factor * tf.reduce_sum(tf.cast(a, "float32"), 1)}, input_signature=specs)

    cloud = irc.Cloud({"points": ["deta", "dphi"], "mask": ["mask"]}, 40)
    tf.saved_model.save(tf.Module(), tmp_path / "one", {"predict": count(1)})
    tf.saved_model.save(tf.Module(), tmp_path / "two", {"predict": count(1), "double": count(2)})
    np.testing.assert_array_equal(irc.load_tagger(tmp_path / "one", cloud=cloud)(JETS)[:, 0], ak.num(JETS))
    with pytest.raises(irc.IRCError, match="signature="):
        irc.load_tagger(tmp_path / "two", cloud=cloud)
    tagger = irc.load_tagger(tmp_path / "two", cloud=cloud, signature="double")
    cache._engines.clear()
    np.testing.assert_array_equal(tagger(JETS)[:, 0], 2 * ak.num(JETS))
