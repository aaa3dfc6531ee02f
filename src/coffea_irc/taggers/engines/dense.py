"""Batched TensorFlow inference on images, in bounded memory."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from coffea_irc.core.imaging import Images
from coffea_irc.core.jets import Array
from coffea_irc.taggers.engines import devices

BATCH = {"CPU": 64, "GPU": 1024}  # a CPU is fastest while a batch fits its cache
BLOCK = 2048  # images made dense at a time


class TensorFlowEngine:
    """Maps images to the outputs of ``model``, which takes batches of the given ``shape``."""

    def __init__(self, model: Callable[[Any], Any], shape: tuple[int, ...], dtype: str = "float32") -> None:
        tf = devices.tensorflow()
        self.shape, self.dtype = shape, dtype
        self.batch = BATCH[devices.device()]
        self.run = tf.function(model, input_signature=[tf.TensorSpec((None, *shape), dtype)], autograph=False)

    def __call__(self, images: Images) -> Array:
        """``(images, outputs)``, for at least one image."""

        def prepare(start: int) -> Array:
            block = images.take(np.arange(start, min(start + BLOCK, len(images))))
            return block.dense(np.dtype(self.dtype).type).reshape(len(block), *self.shape)

        outputs = []
        with ThreadPoolExecutor(1) as helper:
            upcoming = helper.submit(prepare, 0)
            for start in range(0, len(images), BLOCK):
                block = upcoming.result()
                upcoming = helper.submit(prepare, start + BLOCK)
                running = [self.run(block[i : i + self.batch]) for i in range(0, len(block), self.batch)]
                outputs += [tensor.numpy() for tensor in running]
        return np.concatenate(outputs).reshape(len(images), -1).astype(np.float64)
