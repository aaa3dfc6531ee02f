"""Training ensembles of image networks, in plain Keras 3."""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from coffea_irc.boundary import Sample
from coffea_irc.errors import IRCError
from coffea_irc.imaging import Images, render
from coffea_irc.jets import Array, Jets, mass_of, pt_of
from coffea_irc.provenance import versions
from coffea_irc.radiation.inject import radiate
from coffea_irc.settings import PAPER_IMAGING, SMOOTH_IMAGING, Imaging
from coffea_irc.taggers import devices
from coffea_irc.taggers.architectures import INPUT_SCALE, build
from coffea_irc.taggers.network import Network


@dataclass(frozen=True, slots=True)
class Recipe:
    """Training settings.

    Attributes:
        patience: Stop after this many epochs without a better validation loss and keep the best. None keeps the last.
        anneal: Lower the learning rate along a cosine.
        mirror: Reflect half of the images in phi', under which jets are symmetric.
        strength: Weight of the squared change in the logit under fresh emissions.
        bfloat16: Compute in bfloat16 while training, which is faster on processors that have it.
    """

    architecture: str = "cnn"
    imaging: Imaging = PAPER_IMAGING
    learning_rate: float = 6e-3
    batch: int = 128
    epochs: int = 14
    patience: int | None = 5
    anneal: bool = True
    mirror: bool = True
    scale: float = INPUT_SCALE
    dropout: float = 0.0
    strength: float = 0.0
    bfloat16: bool = False


RECIPES = {
    "default": Recipe(),
    "paper": Recipe(
        learning_rate=0.05, batch=1000, epochs=100, patience=None, anneal=False, mirror=False, scale=1.0, dropout=1e-4
    ),
}
ROBUST: dict[str, Any] = {"imaging": SMOOTH_IMAGING, "strength": 2.0, "epochs": 10}


@dataclass(frozen=True, slots=True)
class _Data:
    jets: Jets
    labels: Array
    images: Images

    @staticmethod
    def of(sample: Sample, imaging: Imaging, role: str) -> _Data:
        sample = sample.take(np.flatnonzero(sample.jets.counts > 0))
        if sample.labels is None or set(np.unique(sample.labels)) != {0, 1}:
            raise IRCError(f"the {role} jets must all have a label, with both signal (1) and background (0) among them")
        return _Data(sample.jets, sample.labels.astype(np.float32), render(sample.jets, imaging))

    def batches(self, keras: Any, recipe: Recipe, seed: int, *, shuffle: bool) -> Any:
        """One epoch. With a consistency loss, each image is followed by that of its radiated jet."""
        views = [self.images]
        if recipe.strength:
            views.append(render(radiate(self.jets, seed), recipe.imaging))
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(self.images)) if shuffle else np.arange(len(self.images))
        labels = self.labels

        class Epoch(keras.utils.PyDataset):
            def __len__(self) -> int:
                return -(-len(order) // recipe.batch)

            def __getitem__(self, step: int) -> tuple[Array, Array]:
                rows = order[step * recipe.batch :][: recipe.batch]
                x = np.stack([view.take(rows).dense() for view in views], axis=1)
                if shuffle and recipe.mirror:
                    x[::2] = x[::2, :, :, ::-1]
                return x.reshape(-1, *x.shape[2:], 1), np.repeat(labels[rows], len(views))

        return Epoch()


def train(
    training: Sample,
    validation: Sample,
    out: Path,
    recipe: Recipe,
    *,
    members: int = 1,
    seed: int = 0,
    log: Callable[[str], None] = lambda _: None,
) -> Network:
    """Train members with the seeds ``seed, seed + 1, ...`` and save the ensemble at ``out``.

    Finished members wait in a folder beside ``out``, so that a killed run goes on from there.
    """
    if out.suffix != ".npz":
        raise IRCError(f"{out} must end in .npz, by which a network is known; choose another --out")
    if out.exists():
        Network.load(out)  # only a network may be replaced
    if not (recipe.learning_rate > 0 and recipe.strength >= 0):
        raise IRCError("the learning rate must be positive, and the strength not negative")
    data = _Data.of(training, recipe.imaging, "training"), _Data.of(validation, recipe.imaging, "validation")
    total = data[0].jets.total
    sha = hashlib.sha256(json.dumps(asdict(recipe)).encode())
    for part in data:
        sha.update(part.jets.p.tobytes() + part.labels.tobytes())
    provenance = {
        "recipe": asdict(recipe),
        "jets": {"training": len(data[0].images), "validation": len(data[1].images)},
        "data_and_recipe_sha256": sha.hexdigest(),
        "window": {
            name: [np.floor(x.min()), np.ceil(x.max())] for name, x in (("pt", pt_of(total)), ("mass", mass_of(total)))
        },
    }
    folder = out.with_name(f"{out.name}.members-{sha.hexdigest()[:12]}")
    paths = [folder / f"{member}.npz" for member in range(seed, seed + members)]
    for member, path in enumerate(paths, seed):
        if not path.exists():
            network, record = _fit(*data, recipe, member, log)
            known = {"members": [record], "versions": versions("keras", "tensorflow"), "device": devices.device()}
            replace(network, provenance=provenance | known).save(path)
    ensemble = Network.join([Network.load(path) for path in paths])
    ensemble.save(out)
    shutil.rmtree(folder)
    return ensemble


def _loss(keras: Any, strength: float) -> Callable[[Any, Any], Any]:
    ops = keras.ops

    def loss(labels: Any, logits: Any) -> Any:
        logits = ops.reshape(ops.cast(logits, "float32"), (-1,))
        entropy = ops.mean(ops.binary_crossentropy(ops.reshape(labels, (-1,)), logits, from_logits=True))
        return entropy + strength * ops.mean(ops.square(logits[::2] - logits[1::2])) if strength else entropy

    return loss


def _fit(
    training: _Data, validation: _Data, recipe: Recipe, seed: int, log: Callable[[str], None]
) -> tuple[Network, dict[str, Any]]:
    keras = devices.keras()
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    keras.config.set_dtype_policy("mixed_bfloat16" if recipe.bfloat16 else "float32")
    model = build(keras, recipe.architecture, recipe.imaging.pixels, scale=recipe.scale, dropout=recipe.dropout)
    keras.config.set_dtype_policy("float32")
    steps = recipe.epochs * -(-len(training.images) // recipe.batch)
    rate = (
        keras.optimizers.schedules.CosineDecay(recipe.learning_rate, steps) if recipe.anneal else recipe.learning_rate
    )
    model.compile(keras.optimizers.Adam(rate), _loss(keras, recipe.strength), steps_per_execution=25)

    best: dict[str, Any] = {"seed": seed, "epoch": 0, "validation_loss": np.inf}
    weights = None
    held_out = validation.batches(keras, recipe, 0, shuffle=False)
    for epoch in range(1, recipe.epochs + 1):
        model.fit(training.batches(keras, recipe, 1000 * seed + epoch, shuffle=True), verbose=0, shuffle=False)
        loss = float(model.evaluate(held_out, verbose=0))
        log(f"seed {seed}, epoch {epoch}: validation loss {loss:.4f}")
        if not np.isfinite(loss):
            raise IRCError(f"training diverged in epoch {epoch}; lower --learning-rate")
        if loss < best["validation_loss"] or recipe.patience is None:
            best, weights = {"seed": seed, "epoch": epoch, "validation_loss": loss}, model.get_weights()
        elif epoch - best["epoch"] >= recipe.patience:
            break
    model.set_weights(weights)
    network = Network.from_keras(keras, model, recipe.imaging)
    assert network is not None
    return replace(network, sigmoid=True), best
