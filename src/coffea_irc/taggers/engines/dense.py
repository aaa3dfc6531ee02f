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
    """Maps images to the outputs of ``run``, which takes arrays of ``shape``, with None for any batch size."""

    run: Callable[[Any], Any]
    shape: tuple[Any, ...]
    dtype: str = "float32"

    def compiled(self) -> DenseEngine:
        """With ``run``, which must be made of TensorFlow's operations, as a graph."""
        tf = devices.tensorflow()
        graph = tf.function(self.run, input_signature=[tf.TensorSpec(self.shape, self.dtype)], autograph=False)
        return DenseEngine(graph, self.shape, self.dtype)

    def __call__(self, images: Images) -> Array:
        """``(images, outputs)``, for at least one image."""

        def prepare(start: int) -> Array:
            block = images.take(np.arange(start, min(start + BLOCK, len(images))))
            return block.dense(np.dtype(self.dtype).type).reshape(len(block), *self.shape[1:])

        size, outputs = self.shape[0] or BATCH[devices.device()], []
        with ThreadPoolExecutor(1) as helper:
            upcoming = helper.submit(prepare, 0)
            for start in range(0, len(images), BLOCK):
                block = upcoming.result()
                upcoming = helper.submit(prepare, start + BLOCK)
                outputs.append(in_batches(self.run, [block], size, fixed=self.shape[0] is not None))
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

    return DenseEngine(ensemble, (None, pixels, pixels, 1), dtype).compiled()
