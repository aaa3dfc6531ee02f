import pickle

import numpy as np
import pytest
import toys
from scipy.special import expit

import coffea_irc as irc
from coffea_irc.taggers.engines import cache, devices
from coffea_irc.taggers.models.network import Network

JETS = toys.random_jets(70, (1, 80))


@pytest.mark.parametrize("name", ["cnn", "cnn-robust"])
def test_the_engines_agree(name, particles, partons):
    wide = toys.polar(
        [[5.0] * 5], [[0, 1.45, -1.45, 1.45, -1.45]], [[0, 1.45, -1.45, -1.45, 1.45]]
    )  # the image's corners
    for jets in (particles[:300], partons[:300], wide):
        np.testing.assert_allclose(
            irc.load_tagger(name, engine="sparse")(jets), irc.load_tagger(name, engine="tensorflow")(jets), atol=1e-5
        )


def test_a_model_travels_whole_and_is_built_once(particles):
    tagger = irc.load_tagger("cnn")
    scores, engines = tagger(particles[:5]), set(map(id, cache._engines.values()))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(tagger))(particles[:5]), scores)
    assert set(map(id, cache._engines.values())) == engines
    np.testing.assert_allclose(expit(irc.load_tagger("cnn", logits=True)(particles[:5])), scores)


def cnn(keras, pixels=30, first=(8, 5), second=(6, 3), head=(10,), **conv):
    keras.utils.set_random_seed(1)
    layers, bias = keras.layers, {"bias_initializer": "random_normal"}
    stack = [keras.Input((pixels, pixels, 1)), layers.Rescaling(20.0)]
    for shape in (first, second):
        stack += [layers.Conv2D(*shape, activation="relu", **bias, **conv), layers.MaxPooling2D(2)]
    stack += [layers.Flatten(), layers.Dropout(0.5), *(layers.Dense(n, activation="relu", **bias) for n in head)]
    return keras.Sequential([*stack, layers.Dense(1, activation="sigmoid")])


@pytest.mark.parametrize(
    ("shape", "engine"),
    [
        ({}, "sparse"),
        ({"pixels": 25, "first": (32, 4), "second": (32, 4), "head": (100, 7)}, "sparse"),
        ({"first": (1, 1), "second": (2, 2), "head": ()}, "sparse"),
        ({"padding": "same"}, "TensorFlow"),
        ({"first": (40, 3)}, "TensorFlow"),
    ],
)
def test_users_keras_files_give_keras_scores(keras, tmp_path, shape, engine):
    model, imaging = cnn(keras, **shape), irc.Imaging(shape.get("pixels", 30))
    model.save(tmp_path / "model.keras")
    tagger = irc.load_tagger(tmp_path / "model.keras", imaging=imaging)
    expected = model(irc.jet_image(JETS, imaging)[..., None]).numpy()
    assert expected.std() > 1e-4 and (engine in tagger.device or devices.device() == "GPU")
    np.testing.assert_allclose(tagger(JETS), expected, atol=1e-5)


def test_a_bare_operation_is_not_mistaken_for_a_plain_stack(keras, tmp_path):
    x = images = keras.Input((30, 30, 1))
    x = keras.ops.sqrt(x)
    for layer in cnn(keras).layers:
        x = layer(x)
    model = keras.Model(images, x)
    model.save(tmp_path / "model.keras")
    np.testing.assert_allclose(
        irc.load_tagger(tmp_path / "model.keras")(JETS), model(irc.jet_image(JETS)[..., None]), atol=1e-5
    )


@pytest.mark.parametrize("activation", ["softmax", "linear"])
def test_saved_models_with_classes_are_squashed_once(keras, tmp_path, activation):
    keras.utils.set_random_seed(1)
    model = keras.Sequential(
        [keras.Input((30, 30)), keras.layers.Flatten(), keras.layers.Dense(3, activation=activation)]
    )
    model.export(tmp_path / "saved", verbose=False)
    with pytest.raises(irc.IRCError, match="pass signal="):
        irc.load_tagger(tmp_path / "saved")
    tagger = irc.load_tagger(tmp_path / "saved", signal=[2], background=[0])
    logits = irc.jet_image(JETS).reshape(70, -1) @ model.get_weights()[0]
    (tmp_path / "saved").rename(tmp_path / "gone")
    cache._engines.clear()
    np.testing.assert_allclose(tagger(JETS)[:, 0], expit(logits[:, 2] - logits[:, 0]), atol=1e-6)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_code_in_a_keras_file_is_refused(keras, tmp_path, suffix):
    model = keras.Sequential([keras.Input((900,)), keras.layers.Lambda(lambda x: x[:, :1], output_shape=(1,))])
    model.save(tmp_path / f"code{suffix}")
    with pytest.raises(irc.IRCError, match="Lambda"):
        irc.load_tagger(tmp_path / f"code{suffix}")


def test_a_saved_model_that_writes_files_is_refused(tmp_path):
    tf = devices.tensorflow()

    @tf.function(input_signature=[tf.TensorSpec((None, 900))], autograph=False)
    def score(x):
        tf.io.write_file(str(tmp_path / "written"), "x")
        return x[:, :1]

    tf.saved_model.save(tf.Module(), tmp_path / "saved", signatures=score)
    with pytest.raises(irc.IRCError, match="WriteFile"):
        irc.load_tagger(tmp_path / "saved")
    assert not (tmp_path / "written").exists()


def test_weights_that_do_not_fit_never_reach_the_kernel(tmp_path):
    network = irc.load_tagger("cnn").model.network
    Network(network.layers, network.weights, True, irc.Imaging(60)).save(tmp_path / "bad.npz")
    with pytest.raises(irc.IRCError, match="do not fit"):
        irc.load_tagger(tmp_path / "bad.npz", engine="sparse")(JETS)
