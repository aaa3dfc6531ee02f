"""The user's own settings change no score, and we change none of them."""

import importlib.util
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import toys

import coffea_irc as irc
from coffea_irc.core import machine
from coffea_irc.report.account import account

SCRIPT = """
import json, os, sys, tensorflow as tf, keras
keras.config.set_image_data_format("channels_first")
keras.config.set_dtype_policy("mixed_float16")
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()])
def settings():
    return dict(os.environ), tf.config.experimental.tensor_float_32_execution_enabled(), tf.get_logger().level
import coffea_irc as irc
jets = irc.example_jets("top", 5)
before = settings()
taggers = (irc.load_tagger(name, engine="tensorflow") for name in ("mlp", "cnn-robust", sys.argv[1]))
scores = [tagger(jets)[:, 0].tolist() for tagger in taggers]
assert settings() == before
print(json.dumps(scores))
"""


@pytest.mark.parametrize("backend", ["tensorflow", "torch"])
def test_keras_and_tensorflow_settings(keras, tmp_path, backend):
    if not importlib.util.find_spec(backend):
        pytest.skip(f"{backend} is not installed")
    keras.Sequential([keras.Input((30, 30, 1)), keras.layers.Flatten(), keras.layers.Dense(1)]).save(
        tmp_path / "m.keras"
    )
    environment = os.environ | {"KERAS_BACKEND": backend}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, tmp_path / "m.keras"], env=environment, capture_output=True, check=True
    )
    expected = [
        irc.load_tagger(name)(irc.example_jets("top", 5))[:, 0] for name in ("mlp", "cnn-robust", tmp_path / "m.keras")
    ]
    np.testing.assert_allclose(json.loads(done.stdout.splitlines()[-1]), expected, atol=1e-5)


def test_our_networks_need_no_keras_back_end():
    code = "import sys, coffea_irc as irc; irc.tag(irc.example_jets('top', 5), 'mlp')"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"KERAS_BACKEND": "torch"}, check=True)


def test_a_models_own_precision_stands(keras, tmp_path):
    keras.utils.set_random_seed(0)
    half, layers = {"dtype": "mixed_bfloat16"}, keras.layers
    stack = [keras.Input((30, 30, 1)), layers.Rescaling(50.0, **half)]
    for _ in range(2):
        stack += [layers.Conv2D(4, 3, activation="relu", **half), layers.MaxPooling2D(2, **half)]
    model = keras.Sequential([*stack, layers.Flatten(**half), layers.Dense(1, **half)])
    model.save(tmp_path / "half.keras")
    jets = toys.random_jets(20)
    scores = irc.load_tagger(tmp_path / "half.keras")(jets)
    assert not (scores.astype("f4").view("u4") & 0xFFFF).any()
    np.testing.assert_allclose(scores, np.asarray(model(irc.jet_image(jets)[..., None]), "f4"), rtol=0.02, atol=0.01)


def test_a_gpu_that_tensorflow_cannot_use_is_reported(keras, monkeypatch, particles):
    from coffea_irc.taggers.engines import devices

    if devices.device() == "GPU":
        pytest.skip("TensorFlow can use this one")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert machine.IDLE_GPU in " ".join(account(irc.tag(particles[:5], "cnn").summary()).paragraphs)
