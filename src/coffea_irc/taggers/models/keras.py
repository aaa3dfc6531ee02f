"""Keras files and SavedModels that take one image."""

from __future__ import annotations

import math
import re
import tempfile
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

from coffea_irc.core.errors import IRCError, reading
from coffea_irc.core.imaging import Images, render
from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.provenance import digest_of
from coffea_irc.core.settings import PAPER_IMAGING, Imaging
from coffea_irc.taggers.composed import Composed, Model
from coffea_irc.taggers.engines import devices
from coffea_irc.taggers.engines.cache import per_process
from coffea_irc.taggers.engines.dense import DenseEngine
from coffea_irc.taggers.inputs.image import ImageInputs
from coffea_irc.taggers.models import ensemble
from coffea_irc.taggers.models.network import Network
from coffea_irc.taggers.reference import reference_jets
from coffea_irc.taggers.rule import Choice, Classes

SIDE_EFFECTS = re.compile("PyFunc|Write|ReadFile|MatchingFiles|Dataset|Print|Debug|Rpc|ImmutableConst")
# Keras 2 saved these arguments, which had no effect on these layers, and Keras 3 refuses them.
KERNEL = ("kernel_initializer", "kernel_regularizer", "kernel_constraint")
OBSOLETE = {
    "DepthwiseConv2D": ("groups", *KERNEL),
    "SeparableConv2D": ("groups", *KERNEL),
    "Conv2DTranspose": ("groups",),
}


class KerasModel(Model):
    """The model's files, from which each worker loads it."""

    def __init__(self, path: Path, imaging: Imaging) -> None:
        files = sorted(f for f in path.rglob("*") if f.is_file()) if path.is_dir() else [path]
        self.files = {str(file.relative_to(path.parent)): file.read_bytes() for file in files}
        self.entry, self.pixels = path.name, imaging.pixels
        self.key = digest_of(*self.files.values(), asdict(imaging))

    @property
    def device(self) -> str:
        """Where it runs in this process."""
        backend = "tensorflow" if len(self.files) > 1 else devices.keras().backend.backend()
        return devices.described("TensorFlow") if backend == "tensorflow" else f"Keras on {backend}"

    def __call__(self, batch: Images) -> Array:
        """Its one output."""
        return per_process(self.key, self._build)(batch)

    def _build(self) -> DenseEngine:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in self.files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            path = Path(folder, self.entry)
            return self._saved_model(path) if path.is_dir() else self._keras_file(path)

    def _saved_model(self, folder: Path) -> DenseEngine:
        tf = devices.tensorflow()
        _refuse_programs(folder)
        model = tf.saved_model.load(folder)
        specs = list(model.signatures["serving_default"].structured_input_signature[1].values())

        def run(x: Any) -> Any:
            return _only(tf.nest.flatten(model.signatures["serving_default"](x)))

        return DenseEngine(run, self._shape(specs), specs[0].dtype.name).compiled()

    def _keras_file(self, path: Path) -> DenseEngine:
        keras, model = devices.keras(), _load(path)
        shape, dtype = self._shape(model.inputs), model.inputs[0].dtype
        if keras.backend.backend() != "tensorflow":
            return DenseEngine(lambda x: _only(keras.tree.flatten(model.predict_on_batch(x))), shape, dtype)
        return DenseEngine(lambda x: _only(keras.tree.flatten(model(x, training=False))), shape, dtype).compiled()

    def _shape(self, specs: list[Any]) -> tuple[Any, ...]:
        shape = tuple(specs[0].shape)
        if len(specs) != 1 or None in shape[1:] or math.prod(shape[1:]) != self.pixels**2:
            raise IRCError(
                f"the model takes {[tuple(spec.shape) for spec in specs]}, not one image of {self.pixels} x "
                f"{self.pixels}; pass imaging=irc.Imaging(pixels, pitch) (--pixels, --pitch), or wrap it in a function"
            )
        return shape


def _only(outputs: list[Any]) -> Any:
    if len(outputs) != 1:
        raise IRCError(f"the model has {len(outputs)} outputs; wrap it in a function that returns the score")
    return outputs[0]


def _refuse_programs(folder: Path) -> None:
    """A SavedModel is a graph of any operations. One that scores images needs none that call Python or touch files."""
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    for meta in SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs:
        for node in chain(meta.graph_def.node, *(function.node_def for function in meta.graph_def.library.function)):
            if SIDE_EFFECTS.search(node.op):
                raise IRCError(
                    f"the model uses the operation {node.op}; if you trust it, load it in a function instead"
                )


def _load(path: Path) -> Any:
    keras = devices.keras()

    def lenient(name: str) -> type:
        def from_config(cls: type, config: dict[str, Any]) -> Any:
            return getattr(keras.layers, name)(**{k: v for k, v in config.items() if k not in OBSOLETE[name]})

        return type(name, (getattr(keras.layers, name),), {"from_config": classmethod(from_config)})

    older = {} if path.suffix == ".keras" else {name: lenient(name) for name in OBSOLETE}
    return keras.saving.load_model(path, older, compile=False, safe_mode=True)  # refuses Lambda layers' code


def recognises(path: Path) -> bool:
    """Whether this is a Keras file or a SavedModel."""
    return (path / "saved_model.pb").exists() or path.suffix in (".keras", ".h5", ".hdf5")


def load(
    path: Path,
    *,
    imaging: Imaging = PAPER_IMAGING,
    signal: Classes = None,
    background: Classes = None,
    logits: bool = False,
    outputs: str | None = None,
    engine: str = "auto",
) -> Composed:
    """Its tagger; as a :class:`Network`, if the sparse engine can run it."""
    choice = Choice(signal, background, logits, outputs)
    if path.is_file() and engine != "tensorflow":
        with reading(path):
            network = Network.from_keras(devices.keras(), _load(path), imaging)
        if network is not None and network.suits_sparse_engine:
            tagger = ensemble.tagger_of(path.stem, network, engine=engine, logits=logits)
            tagger.classes = choice.named()
            return tagger
    if engine not in ("auto", "tensorflow"):
        raise IRCError(f"{path} cannot run on the engine {engine!r}; use 'auto' or 'tensorflow'")
    with reading(path):
        model = KerasModel(path, imaging)
        rule = choice.rule(model(render(reference_jets(Jets.none()), imaging)))
    tagger = Composed(path.stem, ImageInputs(imaging), model, rule, digest_of(model.key, rule.key))
    tagger.imaging = imaging
    return tagger
