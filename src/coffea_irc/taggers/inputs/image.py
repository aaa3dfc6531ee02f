"""Jets as images."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from coffea_irc.core.imaging import Images, render
from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.randomness import mix
from coffea_irc.core.settings import Imaging
from coffea_irc.taggers.composed import Inputs, Model


@dataclass
class ImageInputs(Inputs):
    """Sparse images, of which each distinct one is run once."""

    imaging: Imaging

    def through(self, model: Model, versions: Iterator[Jets]) -> Array:
        """``(versions, jets, outputs)``."""
        parts = [Images.join([render(block, self.imaging) for block in jets.blocks(2000)]) for jets in versions]
        images = Images.join(parts)
        _, first, inverse = np.unique(_hashes(images), return_index=True, return_inverse=True)
        return model(images.take(first))[inverse].reshape(len(parts), len(parts[0]), -1)


def _hashes(images: Images) -> Array:
    """64 bits per image, of what a float32 network sees."""
    pixels = images.values.astype(np.float32).view(np.uint32).astype(np.uint64) << np.uint64(32)
    running = np.cumsum(mix(pixels | images.cells.astype(np.uint64)))
    return np.diff(np.concatenate((np.zeros(1, np.uint64), running))[images.offsets])
