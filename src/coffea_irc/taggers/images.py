"""Taggers that look at jet images: our own networks, Keras files and SavedModels."""

from __future__ import annotations

import math
import re
import tempfile
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import asdict, astuple
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from coffea_irc.core.errors import IRCError, reading
from coffea_irc.core.imaging import Images, render
from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.randomness import mix
from coffea_irc.core.settings import LOGIT_RANGE, PAPER_IMAGING, Cuts, Imaging
from coffea_irc.taggers.base import Tagger, digest_of, per_process
from coffea_irc.taggers.engines import devices, sparse
from coffea_irc.taggers.engines.dense import TensorFlowEngine
from coffea_irc.taggers.network import Network
from coffea_irc.taggers.outputs import Classes, Score
from coffea_irc.taggers.reference import reference_jets

ENGINES = ("auto", "sparse", "tensorflow")
SIDE_EFFECTS = re.compile("PyFunc|Write|ReadFile|MatchingFiles|Dataset|Print|Debug|Rpc|ImmutableConst")


class ImageTagger(Tagger):
    """Scores each distinct image once."""

    def _score(self, versions: Iterator[Jets]) -> Array:
        parts = [Images.join([render(block, self.imaging) for block in jets.blocks(2000)]) for jets in versions]
        images = Images.join(parts)
        _, first, inverse = np.unique(_hashes(images), return_index=True, return_inverse=True)
        return self._outputs(images.take(first))[inverse].reshape(len(parts), len(parts[0]), -1)

    @abstractmethod
    def _outputs(self, images: Images) -> Array: ...


def _hashes(images: Images) -> Array:
    """64 bits per image, of what a float32 network sees."""
    pixels = images.values.astype(np.float32).view(np.uint32).astype(np.uint64) << np.uint64(32)
    running = np.cumsum(mix(pixels | images.cells.astype(np.uint64)))
    return np.diff(np.concatenate((np.zeros(1, np.uint64), running))[images.offsets])


class NetworkTagger(ImageTagger):
    """An ensemble of plain networks, on the sparse engine where that is the faster one."""

    def __init__(self, name: str, network: Network, *, engine: str = "auto", logits: bool = False) -> None:
        if engine not in ENGINES or (engine == "sparse" and not sparse.supports(network)):
            raise IRCError(f"{name} cannot run on the engine {engine!r}; use 'auto' or 'tensorflow'")
        self.name, self.network, self.engine = name, network, engine
        self.squash = network.sigmoid and not logits
        self.digest = digest_of(network.digest, self.squash)
        self.members, self.imaging = network.members, network.imaging
        self.score_range = LOGIT_RANGE if logits else self.score_range
        self.window = Cuts(**network.provenance["window"]) if "window" in network.provenance else None

    def _is_sparse(self) -> bool:
        if self.engine == "auto":
            return sparse.supports(self.network) and devices.device() == "CPU"
        return self.engine == "sparse"

    @property
    def device(self) -> str:
        """Where the scores are computed in this process."""
        return "CPU (sparse engine)" if self._is_sparse() else f"{devices.device()} (TensorFlow)"

    def _outputs(self, images: Images) -> Array:
        def build() -> Any:
            if self._is_sparse():
                return sparse.SparseEngine(self.network)
            return TensorFlowEngine(self.network.to_keras(devices.keras()), (images.pixels, images.pixels, 1))

        outputs = per_process((self.network.digest, self._is_sparse()), build)(images)
        return expit(outputs) if self.squash else outputs  # in float64, where it does not saturate into ties


class TensorFlowTagger(ImageTagger):
    """Any Keras file or SavedModel with one image input."""

    def __init__(self, path: Path, imaging: Imaging, signal: Classes, background: Classes, logits: bool) -> None:
        self.name, self.imaging, self.entry = path.stem, imaging, path.name
        with reading(path):
            files = sorted(f for f in path.rglob("*") if f.is_file()) if path.is_dir() else [path]
            self.files = {str(file.relative_to(path.parent)): file.read_bytes() for file in files}
            self.key = digest_of(*self.files.values(), asdict(imaging))
            examples = self._engine()(render(reference_jets(Jets.none()), imaging))
            self.rule = Score.of(examples, (), signal, background, logits)
        self.digest = digest_of(self.key, astuple(self.rule))
        self.score_range = LOGIT_RANGE if logits else self.score_range

    @property
    def device(self) -> str:
        """Where the scores are computed in this process."""
        return f"{devices.device()} (TensorFlow)"

    def _outputs(self, images: Images) -> Array:
        return self.rule(self._engine()(images))

    def _engine(self) -> TensorFlowEngine:
        return per_process(self.key, self._build)

    def _build(self) -> TensorFlowEngine:
        tf = devices.tensorflow()
        with tempfile.TemporaryDirectory() as folder:
            for name, content in self.files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            path = Path(folder, self.entry)
            if path.is_dir():
                _refuse_programs(path)
                model = tf.saved_model.load(path)
                signature = model.signatures["serving_default"]
                specs = list(signature.structured_input_signature[1].values())
            else:
                model, signature = _load_keras(path), None
                specs = model.inputs
        shape = tuple(specs[0].shape[1:])
        if len(specs) != 1 or None in shape or math.prod(shape) != self.imaging.pixels**2:
            raise IRCError(
                f"the model takes {[tuple(spec.shape) for spec in specs]}, not one image of {self.imaging.pixels} x "
                f"{self.imaging.pixels}; pass imaging=irc.Imaging(pixels, pitch) (--pixels, --pitch), "
                "or wrap it in a function"
            )

        def run(x: Any) -> Any:
            outputs = tf.nest.flatten(signature(x) if signature else model(x, training=False))
            if len(outputs) != 1:
                raise IRCError(f"the model has {len(outputs)} outputs; wrap it in a function that returns the score")
            return outputs[0]

        return TensorFlowEngine(run, shape, tf.as_dtype(specs[0].dtype).name)


def _refuse_programs(folder: Path) -> None:
    """A SavedModel is a graph of any operations. One that scores images needs none that call Python or touch files."""
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    for meta in SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs:
        for node in chain(meta.graph_def.node, *(function.node_def for function in meta.graph_def.library.function)):
            if SIDE_EFFECTS.search(node.op):
                raise IRCError(
                    f"the model uses the operation {node.op}; if you trust it, load it in a function instead"
                )


def _load_keras(path: Path) -> Any:
    return devices.keras().saving.load_model(path, compile=False, safe_mode=True)  # refuses Lambda layers' code


def load_model(
    path: Path,
    *,
    imaging: Imaging = PAPER_IMAGING,
    signal: Classes = None,
    background: Classes = None,
    logits: bool = False,
    engine: str = "auto",
) -> Tagger:
    """A Keras file or SavedModel; as a :class:`Network`, if the sparse engine can run it."""
    if path.is_file() and engine != "tensorflow":
        with reading(path):
            network = Network.from_keras(devices.keras(), _load_keras(path), imaging)
        if network is not None and sparse.supports(network):
            return NetworkTagger(path.stem, network, engine=engine, logits=logits)
    if engine not in ("auto", "tensorflow"):
        raise IRCError(f"{path} cannot run on the engine {engine!r}; use 'auto' or 'tensorflow'")
    return TensorFlowTagger(path, imaging, signal, background, logits)
