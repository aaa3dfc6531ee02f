"""Fitting an ensemble, member by member."""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import mass_of, pt_of
from coffea_irc.core.provenance import versions
from coffea_irc.core.sample import Sample
from coffea_irc.taggers.engines import devices
from coffea_irc.taggers.models.network import Network
from coffea_irc.training.architectures import build
from coffea_irc.training.batches import Data, loss
from coffea_irc.training.recipes import Recipe

MAX_RESTARTS = 5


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
    data = Data(training, recipe, "training"), Data(validation, recipe, "validation")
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
            known = {"members": [record], "versions": versions("keras", "tensorflow"), "device": devices.keras_device()}
            replace(network, provenance=provenance | known).save(path)
    ensemble = Network.join([Network.load(path) for path in paths])
    ensemble.save(out)
    shutil.rmtree(folder)
    return ensemble


def _fit(
    training: Data, validation: Data, recipe: Recipe, seed: int, log: Callable[[str], None], restarts: int = 0
) -> tuple[Network, dict[str, Any]]:
    keras = devices.keras()
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed + 100_000 * restarts)
    model = build(keras, recipe)
    steps = recipe.epochs * -(-len(training.images) // recipe.batch)
    rate = (
        keras.optimizers.schedules.CosineDecay(recipe.learning_rate, steps) if recipe.anneal else recipe.learning_rate
    )
    model.compile(keras.optimizers.Adam(rate), partial(loss, keras.ops), steps_per_execution=25)

    best: dict[str, Any] = {"seed": seed, "epoch": 0, "validation_loss": np.inf}
    weights = None
    held_out = validation.epoch(keras, 0, mirror=False)
    for epoch in range(1, recipe.epochs + 1):
        model.fit(training.epoch(keras, 1000 * seed + epoch, mirror=recipe.mirror), verbose=0, shuffle=False)
        score = float(model.evaluate(held_out, verbose=0))
        log(f"seed {seed}, epoch {epoch}: validation loss {score:.4f}")
        # At the paper's learning rate, every ReLU of a layer sometimes dies in the first steps.
        if not np.ptp(model.predict_on_batch(held_out[0][0]).astype(np.float32)) > 0:
            if restarts == MAX_RESTARTS:
                raise IRCError("the network keeps giving every jet one score, or NaN; lower --learning-rate")
            log(f"seed {seed}: the network gives every jet the same score; starting again from other weights")
            return _fit(training, validation, recipe, seed, log, restarts + 1)
        if score < best["validation_loss"] or recipe.patience is None:
            best, weights = (
                {"seed": seed, "restarts": restarts, "epoch": epoch, "validation_loss": score},
                model.get_weights(),
            )
        elif epoch - best["epoch"] >= recipe.patience:
            break
    model = build(keras, replace(recipe, bfloat16=False))
    model.set_weights(weights)
    network = Network.from_keras(keras, model, recipe.imaging)
    assert network is not None
    return replace(network, sigmoid=True), best
