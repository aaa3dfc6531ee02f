import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import toys

import coffea_irc as irc

torch = pytest.importorskip("torch")
import networks  # noqa: E402
from networks import EFN, PFN, Transformer, made, own  # noqa: E402

LENGTH = 80
CLOUD = irc.Cloud(networks.INPUTS, length=LENGTH)
JETS = toys.random_jets(150, (5, 50))


@pytest.mark.parametrize(("kind", "verdict"), [(EFN, "safe"), (PFN, "unsafe"), (Transformer, "unsafe")])
def test_scores_and_verdicts(kind, verdict):
    model = made(kind)
    tagger = irc.load_tagger(model, cloud=CLOUD, signal=1)
    summary = irc.probe(JETS, tagger).summary()
    assert (summary["soft"]["verdict"], summary["collinear"]["verdict"]) == (verdict, verdict)
    assert summary["provenance"]["devices"] == ["CPU (PyTorch)"]
    np.testing.assert_allclose(tagger(JETS)[:, 0], own(model, JETS, LENGTH).softmax(1)[:, 1], atol=1e-6)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.bfloat16, 0.01)])
def test_it_runs_in_its_own_precision(dtype, tolerance):
    model = made(EFN).to(dtype)
    found = irc.load_tagger(model, cloud=CLOUD, signal=1, logits=True)(JETS)[:, 0]
    np.testing.assert_allclose(found, own(model, JETS, LENGTH).diff()[:, 0], atol=tolerance)


def test_it_is_left_as_it_was_found_and_gets_bounded_batches():
    model, seen = made(EFN), []
    model.particle.eval()
    model.register_forward_pre_hook(lambda m, x: seen.append((len(x[0]), m.training, torch.is_grad_enabled())))
    modes = [layer.training for layer in model.modules()]
    irc.load_tagger(model, cloud=CLOUD, signal=1, batch_size=7)(JETS)
    assert max(seen)[0] == 7 and not any(training or grad for _, training, grad in seen)
    assert modes == [layer.training for layer in model.modules()] and torch.is_grad_enabled()
    assert not any(layer._forward_hooks for layer in model.modules())


class Pooled(EFN):
    """It sees its padding."""

    def __init__(self, pool):
        super().__init__()
        self.pool = pool

    def forward(self, z, angles, mask):
        return self.jet(getattr(self.particle(angles).square().neg(), self.pool)(dim=1))


@pytest.mark.parametrize("pool", ["mean", "amax"])
def test_padding_that_matters_is_kept(pool):
    model, jets = made(lambda: Pooled(pool)), toys.random_jets(150, (20, 100))
    found = irc.load_tagger(model, cloud=CLOUD, signal=1)(jets)[:, 0]
    np.testing.assert_allclose(found, own(model, jets, LENGTH).softmax(1)[:, 1], atol=1e-6)


def test_small_logits_from_a_linear_layer_are_no_probabilities():
    model = made(EFN)
    with torch.no_grad():
        model.jet[1].weight *= 0.01
        model.jet[1].bias[:] = torch.tensor([0.2, 0.4])
    found = irc.load_tagger(model, cloud=CLOUD, signal=1)(JETS)[:, 0]
    np.testing.assert_allclose(found, own(model, JETS, LENGTH).softmax(1)[:, 1], atol=1e-6)
    with pytest.raises(irc.IRCError, match="outputs="):
        irc.load_tagger(Wrapped(model, torch.sigmoid), cloud=CLOUD, signal=1)


class Wrapped(torch.nn.Module):
    def __init__(self, inner, finish, scale=1.0):
        super().__init__()
        self.inner, self.finish, self.scale, self.calls = inner, finish, scale, 0
        self.register_buffer("steps", torch.tensor(0))

    def forward(self, *arrays):
        self.calls += 1
        self.steps.add_(1)
        return self.finish(self.scale * self.inner(*arrays))


def test_several_outputs():
    model = made(EFN)
    expected = own(model, JETS, LENGTH).softmax(1)[:, 1]
    clear = [
        lambda y: (y, y.repeat(1, 16)),
        lambda y: (y, y.softmax(1)),
        lambda y: {"hidden": y.repeat(1, 8), "classes": y.softmax(1), "loss": None},
        lambda y: (100 + y[:, 0], y, y[..., None].repeat(1, 1, 4)),
    ]
    for finish in clear:
        found = irc.load_tagger(Wrapped(model, finish), cloud=CLOUD, signal=1)(JETS)[:, 0]
        np.testing.assert_allclose(found, expected, atol=1e-6)
    further_heads = [
        (lambda y: (y, (-y).softmax(1)), 1),
        (lambda y: (y[:, 0], y.softmax(1)), 1),
        (lambda y: (y.repeat(1, 5), y.softmax(1)), 1),
        (lambda y: (y[:, 0], y), None),
        (lambda y: (y[:, 0], y.repeat(1, 5)), None),
    ]
    for finish, signal in further_heads:
        with pytest.raises(irc.IRCError, match="output="):
            irc.load_tagger(Wrapped(model, finish), cloud=CLOUD, signal=signal)
    unclear = Wrapped(model, lambda y: {"hidden": y.repeat(1, 16) - 3, "logits": y})
    with pytest.raises(irc.IRCError, match=r"hidden \(jets, 32\), logits \(jets, 2\).*output="):
        irc.load_tagger(unclear, cloud=CLOUD, signal=1)
    found = irc.load_tagger(unclear, cloud=CLOUD, signal=1, output="logits")(JETS)[:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_nested_frozen_and_exported_modules():
    model = made(Transformer).eval()
    expected = own(model, JETS, LENGTH).softmax(1)[:, 1]
    example = tuple(torch.tensor(x).float() for x in networks.padded(JETS[:4], LENGTH))
    jets = {0: torch.export.Dim.DYNAMIC}
    exported = torch.export.export(model, example, dynamic_shapes=(jets,) * 3).module()
    for other in (torch.jit.freeze(torch.jit.script(model)), exported):
        tagger = irc.load_tagger(other, cloud=CLOUD, signal=1, outputs="logits")
        np.testing.assert_allclose(tagger(JETS)[:, 0], expected, atol=1e-5)
        assert irc.tag(JETS, tagger).cutflow["selected"] == 150
    model.layers.use_nested_tensor = True
    model.layers.register_forward_hook(
        lambda _, x, y: torch.nn.functional.pad(y, (0, 0, 0, x[0].shape[1] - y.shape[1]))
    )
    np.testing.assert_allclose(irc.load_tagger(model, cloud=CLOUD, signal=1)(JETS)[:, 0], expected, atol=1e-5)


def test_it_is_known_by_its_weights_settings_and_code():
    def tagged(model, jets, cloud=CLOUD):
        return irc.tag(jets, irc.load_tagger(model, cloud=cloud, signal=1))

    model = Wrapped(made(EFN), torch.nn.Identity())
    tagger = irc.load_tagger(model, cloud=CLOUD, signal=1)
    first = irc.tag(JETS[:50], tagger)
    assert (first + tagged(pickle.loads(pickle.dumps(model)).eval(), JETS[50:])).cutflow["selected"] == 150
    others = [Wrapped(made(EFN, 1), torch.nn.Identity()), Wrapped(made(EFN), torch.nn.Identity(), 1 + 1e-7)]
    for other in (*(tagged(x, JETS[50:]) for x in others), tagged(model, JETS[50:], irc.Cloud(networks.INPUTS, 300))):
        with pytest.raises(irc.IRCError, match="different taggers"):
            first + other
    with pytest.raises(irc.IRCError, match="different taggers"):
        tagged(Wrapped(made(EFN), lambda y: y), JETS[:50]) + tagged(Wrapped(made(EFN), lambda y: y + 0), JETS[50:])
    with torch.no_grad():
        model.inner.jet[1].bias[0] += 1e-6  # trained on, after it was loaded
    with pytest.raises(irc.IRCError, match="different taggers"):
        first + irc.tag(JETS[50:], tagger)


def test_by_name_on_dask_workers(tmp_path, command):
    (tmp_path / "networks.py").write_text(Path(networks.__file__).read_text())
    (tmp_path / "mine.py").write_text(
        "import coffea_irc as irc, networks\n"
        f"model, cloud = networks.made(networks.PFN), irc.Cloud(networks.INPUTS, length={LENGTH})"
    )
    toys.write_rows(tmp_path / "jets.parquet", toys.cartesian(JETS))
    options = "--tagger mine:model --cloud mine:cloud --signal 1 --scores --executor dask --workers 1 --chunksize 50"
    done = command("tag", "jets.parquet", *options.split())
    assert done.returncode == 0, done.stderr
    found = irc.load_result(tmp_path / "irc-tag").tables["scores"]
    expected = own(made(PFN), JETS, LENGTH).softmax(1)[:, 1]
    np.testing.assert_allclose(found["score"][np.argsort(found["row"]), 0], expected, atol=1e-6)


def test_files_that_run_code_are_refused_unopened(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "model.pt").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(irc.IRCError, match=r"(?s)could run code.*load_state_dict.*weights_only=True"):
        irc.load_tagger(tmp_path / "model.pt", cloud=CLOUD, signal=1)
    assert not (tmp_path / "ran").exists()


def test_mistakes_are_named():
    assert irc.Cloud({"id": "charge"}, 5, dtypes={"id": torch.long})(JETS)["id"].dtype == np.int64
    with pytest.raises(irc.IRCError, match="cloud="):
        irc.load_tagger(made(EFN))(JETS)
    with pytest.raises(irc.IRCError, match="is a class"):
        irc.load_tagger(EFN, cloud=CLOUD)
    with pytest.raises(irc.IRCError, match="pass signal="):
        irc.load_tagger(made(EFN), cloud=CLOUD)
    with pytest.raises(irc.IRCError, match="shapes cannot be multiplied"):
        irc.load_tagger(made(EFN), cloud=irc.Cloud(networks.INPUTS, LENGTH, channels_first=True), signal=1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("traced", [1, 4])
def test_its_onnx_export(tmp_path, traced):
    """The transformer's graph keeps the length that it was traced with, whatever its axes declare."""
    model = made(Transformer).eval()
    example = tuple(torch.tensor(x).float() for x in networks.padded(JETS[:traced], LENGTH))
    axes = {name: {0: "jets", 1: "particles"} for name in "abc"}
    torch.onnx.export(model, example, tmp_path / "m.onnx", input_names=[*axes], dynamic_axes=axes, dynamo=False)
    found = irc.load_tagger(tmp_path / "m.onnx", cloud=CLOUD, signal=1)(JETS)[:, 0]
    np.testing.assert_allclose(found, own(model, JETS, LENGTH).softmax(1)[:, 1], atol=1e-5)


def test_the_package_does_not_import_it():
    code = "import sys, coffea_irc as irc; irc.load_tagger('mass'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
