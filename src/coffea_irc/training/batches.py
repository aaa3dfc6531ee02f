"""What a network is shown in one epoch, and the loss that goes with it.

A target has two columns: the label, and how much the change from the image before this one is penalised.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from coffea_irc.core.clustering import exclusive_subjets
from coffea_irc.core.errors import IRCError
from coffea_irc.core.imaging import Images, render
from coffea_irc.core.jets import Array
from coffea_irc.core.sample import Sample
from coffea_irc.radiation.augment import radiate
from coffea_irc.training.recipes import Recipe

PAIRED = 4  # one jet in this many is followed by a radiated copy
PRONGS = 3
MAX_COARSE = 40_000
# A penalty on whole jets costs rejection, and little of it is needed once the image is smooth.
WHOLE_JET_WEIGHT = 0.4
SMOOTHING = 0.1  # in the logit: the penalty is linear above this, so that a rare flip of the image does not rule it


def loss(ops: Any, targets: Any, logits: Any) -> Any:
    """Cross-entropy, and the penalty on the change within each pair."""
    logits = ops.cast(logits[:, 0], "float32")
    entropy = ops.mean(ops.binary_crossentropy(targets[:, 0], logits, from_logits=True))
    change = ops.sqrt(ops.square(logits[1:] - logits[:-1]) + SMOOTHING**2) - SMOOTHING
    return entropy + ops.sum(targets[1:, 1] * change)


class Data:
    """Labelled jets and their images, which all members share.

    With a consistency loss there are also coarse jets: the same ones, reclustered into their prongs. A network that
    has only seen hundreds of particles per jet is otherwise free to do anything on a handful.
    """

    def __init__(self, sample: Sample, recipe: Recipe, role: str) -> None:
        sample = sample.take(np.flatnonzero(sample.jets.counts > 0))
        if sample.labels is None or set(np.unique(sample.labels)) != {0, 1}:
            raise IRCError(f"each {role} jet needs a label, with both signal (1) and background (0) among them")
        self.recipe, self.jets, self.labels = recipe, sample.jets, sample.labels.astype(np.float32)
        self.images = Images.join([render(block, recipe.imaging) for block in self.jets.blocks(5000)])
        eligible = np.random.default_rng(0).permutation(np.flatnonzero(self.jets.counts >= PRONGS))
        rows = eligible[: MAX_COARSE if recipe.strength else 0]
        self.coarse, self.coarse_labels = exclusive_subjets(self.jets.take(rows), PRONGS), self.labels[rows]

    def epoch(self, keras: Any, seed: int, *, mirror: bool) -> Any:
        """Every jet once, in batches, with emissions drawn from ``seed``."""
        recipe, rng = self.recipe, np.random.default_rng(seed)
        order = rng.permutation(len(self.jets))
        images, labels, weights = self.images, self.labels, np.zeros(len(order))
        groups, size = order[:, None], recipe.batch
        if recipe.strength:
            images, labels, weights, groups = self._with_pairs(order, rng, seed)
            size = max(size // PAIRED, 1)

        class Epoch(keras.utils.PyDataset):
            def __len__(self) -> int:
                return -(-len(groups) // size)

            def __getitem__(self, step: int) -> tuple[Array, Array]:
                rows = groups[step * size :][:size]
                x = images.take(rows.ravel()).dense().reshape(*rows.shape, images.pixels, images.pixels, 1)
                if mirror:
                    x[::2] = x[::2, :, :, ::-1]
                targets = np.stack([labels[rows.ravel()], weights[rows.ravel()] / len(rows)], axis=1)
                return x.reshape(-1, *x.shape[2:]), targets.astype(np.float32)

        return Epoch()

    def _with_pairs(self, order: Array, rng: np.random.Generator, seed: int) -> tuple[Images, Array, Array, Array]:
        """Groups of a few jets, a radiated copy of the last, and a coarse jet with its radiated copy."""
        whole = np.resize(order, (-(-len(order) // PAIRED), PAIRED))
        extra = [(radiate(self.jets.take(whole[:, -1]), seed), self.labels[whole[:, -1]], WHOLE_JET_WEIGHT)]
        if len(self.coarse):
            rows = np.resize(rng.permutation(len(self.coarse)), len(whole))
            coarse, classes = self.coarse.take(rows), self.coarse_labels[rows]
            extra += [(coarse, classes, 0.0), (radiate(coarse, seed), classes, 1.0)]
        jets, labels, weights = zip(*extra, strict=True)
        places = len(order) + np.arange(len(extra) * len(whole)).reshape(len(extra), -1).T
        return (
            Images.join([self.images, *(render(version, self.recipe.imaging) for version in jets)]),
            np.concatenate([self.labels, *labels]),
            np.concatenate([np.zeros(len(order)), self.recipe.strength * np.repeat(weights, len(whole))]),
            np.concatenate([whole, places], axis=1),
        )
