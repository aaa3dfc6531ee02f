"""Each skips unless its library sees a GPU. For Keras on JAX, set KERAS_BACKEND=jax."""

import pickle

import numpy as np
import pytest
import toys
from scipy.special import expit

import coffea_irc as irc
from coffea_irc.core import machine
from coffea_irc.core.boundary import as_sample
from coffea_irc.taggers.engines import devices
from coffea_irc.training.architectures import build
from coffea_irc.training.fit import train
from coffea_irc.training.recipes import Recipe

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not machine.gpus(), reason="there is no GPU")]


def verdicts(jets, tagger):
    summary = irc.probe(jets, tagger).summary()
    assert [device[:3] for device in summary["provenance"]["devices"]] == ["GPU"]
    return {summary[limit]["verdict"] for limit in ("soft", "collinear")}


def test_tensorflow_agrees_with_the_sparse_engine(particles):
    pytest.importorskip("tensorflow")
    tagger = irc.load_tagger("cnn")
    assert tagger.device.startswith("GPU")
    np.testing.assert_allclose(tagger(particles), irc.load_tagger("cnn", engine="sparse")(particles), atol=1e-5)


@pytest.mark.parametrize(("kind", "verdict"), [("EFN", "safe"), ("PFN", "unsafe"), ("Transformer", "unsafe")])
def test_pytorch(kind, verdict):
    pytest.importorskip("torch")
    import networks

    model, jets = networks.made(getattr(networks, kind)), toys.random_jets(600, (5, 50))
    expected = networks.own(model, jets, 80).softmax(1)[:, 1]
    tagger = irc.load_tagger(model.cuda(), cloud=irc.Cloud(networks.INPUTS, length=80), signal=1)
    for copy in (tagger, pickle.loads(pickle.dumps(tagger))):
        np.testing.assert_allclose(copy(jets)[:, 0], expected, atol=1e-5)
    assert verdicts(jets, tagger) == {verdict}


def test_the_papers_network_in_keras(keras, particles, tmp_path):
    sparse = irc.load_tagger("cnn", engine="sparse", logits=True)
    model = build(keras, Recipe())
    model.set_weights([array[0] for array in sparse.model.network.weights])
    keras.Sequential([keras.Input((30, 30, 1)), model, keras.layers.Activation("sigmoid")]).save(tmp_path / "cnn.keras")
    tagger = irc.load_tagger(tmp_path / "cnn.keras")
    np.testing.assert_allclose(tagger(particles)[:, 0], expit(sparse(particles)[:, 0]), atol=3e-3)  # TF32
    assert verdicts(particles[:500], tagger) == {"safe"}


def test_training(particles, tmp_path):
    parts = (as_sample(part) for part in (particles[:1000], particles[1000:1200]))
    network = train(*parts, tmp_path / "cnn.npz", Recipe(epochs=4, batch=32))
    assert network.provenance["device"] == devices.keras_device() == "GPU"
    tagger = irc.load_tagger(tmp_path / "cnn.npz", engine="sparse")
    assert irc.tag(particles[1200:], tagger).summary()["auc"]["value"] > 0.8
