"""Batched inference on whole images, in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from coffea_irc.core.imaging import Images
from coffea_irc.core.jets import Array
from coffea_irc.taggers.engines import devices
from coffea_irc.taggers.engines.batching import in_batches

BATCH = {"CPU": 64, "GPU": 1024}  # a CPU is fastest while a batch fits its cache
BLOCK = 2048  # images made dense at a time


@dataclass(frozen=True, slots=True)
class DenseEngine:
    """Maps images to the outputs of ``run``, which takes any number of them, each of ``shape``."""

    run: Callable[[Array], Array]
    shape: tuple[Any, ...]
    dtype: str = "float32"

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
                outputs.append(self.run(block))
        return np.concatenate(outputs)


def for_layers(layers: list[dict[str, Any]], weights: Sequence[Array], pixels: int) -> DenseEngine:
    """An ensemble of plain networks in TensorFlow's own operations, which no setting of Keras can reach."""
    tf = devices.tensorflow()
    # TF32 keeps three digits, and is one switch for the whole process: go round it rather than touch it.
    rounds = devices.device() == "GPU" and tf.config.experimental.tensor_float_32_execution_enabled()
    dtype = "float64" if rounds else "float32"

    def member(x: Any, arrays: Any) -> Any:
        for layer in layers:
            if layer["kind"] == "Rescaling":
                x = x * layer["scale"]
            elif layer["kind"] == "MaxPooling2D":
                x = tf.nn.max_pool2d(x, layer["pool_size"], layer["pool_size"], "VALID")
            elif layer["kind"] == "Flatten":
                x = tf.reshape(x, (-1, x.shape[1:].num_elements()))
            else:
                x = tf.nn.conv2d(x, next(arrays), 1, "VALID") if layer["kind"] == "Conv2D" else x @ next(arrays)
                x = tf.nn.bias_add(x, next(arrays))
                x = x if layer["activation"] == "linear" else getattr(tf.nn, layer["activation"])(x)
        return x

    def ensemble(images: Any) -> Any:
        each = zip(*(array.astype(dtype) for array in weights), strict=True)
        return tf.concat([member(images, iter(arrays)) for arrays in each], axis=1)

    shape, size = (pixels, pixels, 1), BATCH[devices.device()]
    graph = tf.function(ensemble, input_signature=[tf.TensorSpec((None, *shape), dtype)], autograph=False)
    return DenseEngine(lambda images: in_batches(graph, [images], size), shape, dtype)
