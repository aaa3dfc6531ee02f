"""An ensemble of plain image networks as NumPy arrays: a form that outlives Keras versions."""

from __future__ import annotations

import hashlib
import json
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError, reading
from coffea_irc.core.files import read_archive, write_archive
from coffea_irc.core.jets import Array
from coffea_irc.core.settings import Imaging

VERSION = 1
SPARSE_FILTERS = 32
# The Keras layers that a network may hold, and the arguments that describe each.
LAYERS = {
    "Rescaling": ("scale",),
    "Conv2D": ("filters", "kernel_size", "activation"),
    "MaxPooling2D": ("pool_size",),
    "Flatten": (),
    "Dense": ("units", "activation"),
}


@dataclass(frozen=True)
class Network:
    """Members of one architecture.

    Attributes:
        layers: Each layer's Keras class, under ``"kind"``, and its arguments.
        weights: Kernels and biases in the layers' order, members along the first axis.
        sigmoid: Whether the score is the sigmoid of the last layer's output.
        imaging: How the training images were made.
        provenance: Training settings, samples and window.
    """

    layers: list[dict[str, Any]]
    weights: list[Array]
    sigmoid: bool
    imaging: Imaging
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def members(self) -> int:
        """Networks in the ensemble."""
        return len(self.weights[0])

    @cached_property
    def digest(self) -> str:
        """SHA-256 of all that decides the scores."""
        sha = hashlib.sha256(json.dumps([self.layers, self.sigmoid, asdict(self.imaging)]).encode())
        for array in self.weights:
            sha.update(array.tobytes())
        return sha.hexdigest()

    @property
    def suits_sparse_engine(self) -> bool:
        """Whether it is convolution, pool, convolution, pool and dense layers, of the sizes that the engine takes."""
        layers = self.layers[self.layers[0]["kind"] == "Rescaling" :]
        kinds = [layer["kind"] for layer in layers]
        if kinds[:5] != ["Conv2D", "MaxPooling2D", "Conv2D", "MaxPooling2D", "Flatten"] or set(kinds[5:]) != {"Dense"}:
            return False
        convolutions, pools, dense = layers[0:3:2], layers[1:4:2], layers[5:]
        return (
            np.isscalar(self.layers[0].get("scale", 1))
            and all(layer["activation"] == "relu" and layer["filters"] <= SPARSE_FILTERS for layer in convolutions)
            and all(len(set(layer["kernel_size"])) == 1 for layer in convolutions)
            and all(layer["pool_size"] == [2, 2] for layer in pools)
            and all(layer["activation"] in ("relu", "linear") for layer in dense)
        )

    @staticmethod
    def from_keras(keras: Any, model: Any, imaging: Imaging) -> Network | None:
        """``model`` as an ensemble of one, or None if it is more than plain float32 layers with one output."""
        stack = [layer for layer in model.layers if type(layer) not in (keras.layers.InputLayer, keras.layers.Dropout)]
        shapes = (model.input_shape[1:], model.output_shape[1:])
        if shapes != ((imaging.pixels, imaging.pixels, 1), (1,)) or not stack or not _is_chain(model):
            return None
        layers = []
        for layer in stack:
            kind, config = type(layer).__name__, layer.get_config()
            if kind not in LAYERS or layer.dtype_policy.name != "float32":
                return None
            arguments = {key: config[key] for key in LAYERS[kind]}
            # Any other argument must be the default, unless it matters only in training.
            for key, default in getattr(keras.layers, kind)(**arguments).get_config().items():
                default = "channels_last" if key == "data_format" else default  # whatever the user's own is
                inert = key in ("name", "trainable", "dtype") or key.endswith(
                    ("initializer", "regularizer", "constraint")
                )
                if not inert and config[key] != default:
                    return None
            layers.append(json.loads(json.dumps({"kind": kind, **arguments})))
        if layers[-1]["kind"] != "Dense":
            return None
        sigmoid = layers[-1]["activation"] == "sigmoid"
        if sigmoid:
            layers[-1]["activation"] = "linear"
        return Network(layers, [np.array([array], np.float32) for array in model.get_weights()], sigmoid, imaging)

    @staticmethod
    def join(parts: Sequence[Network]) -> Network:
        """One ensemble from several."""
        weights = [np.concatenate(arrays) for arrays in zip(*(part.weights for part in parts), strict=True)]
        members = [member for part in parts for member in part.provenance.get("members", [])]
        return replace(parts[0], weights=weights, provenance=parts[0].provenance | {"members": members})

    def save(self, path: str | Path) -> None:
        """Write a ``.npz`` file that :func:`coffea_irc.load_tagger` takes."""
        header = {"layers": self.layers, "sigmoid": self.sigmoid, "imaging": asdict(self.imaging)}
        arrays = {f"weights{i}": array for i, array in enumerate(self.weights)}
        with write_archive(path, "network", VERSION, header | {"provenance": self.provenance}, arrays):
            pass

    @staticmethod
    def load(path: str | Path) -> Network:
        """Read what :meth:`save` wrote."""
        with reading(path), zipfile.ZipFile(path) as archive:
            header, arrays = read_archive(archive, "network", VERSION)
            kinds = [layer["kind"] for layer in header["layers"]]
            if not set(kinds) <= set(LAYERS):
                raise IRCError(f"a network may hold only the layers {list(LAYERS)}; train it again")
            weights = [arrays[f"weights{i}"] for i in range(2 * sum(kind in ("Conv2D", "Dense") for kind in kinds))]
            return Network(
                header["layers"], weights, header["sigmoid"], Imaging(**header["imaging"]), header["provenance"]
            )


def _is_chain(model: Any) -> bool:
    """Whether each layer runs once, on the output of the one before, with no bare operation in between."""
    config = model.get_config()["layers"]
    plain = all(entry["module"] == "keras.layers" for entry in config)
    calls = [node for entry in config for node in entry.get("inbound_nodes", [])]
    return plain and len(calls) < len(config) and not any(node["kwargs"].get("training") for node in calls)
