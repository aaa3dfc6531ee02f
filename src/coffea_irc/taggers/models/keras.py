"""Keras models, as objects or files, and SavedModels: on a cloud, or on one image."""

from __future__ import annotations

import sys
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from coffea_irc.core.errors import IRCError, reading
from coffea_irc.core.imaging import Images, render
from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.provenance import digest_of
from coffea_irc.core.settings import PAPER_IMAGING, Imaging
from coffea_irc.taggers import heads
from coffea_irc.taggers.composed import Composed, Model
from coffea_irc.taggers.engines import dense, devices, keras_graphs
from coffea_irc.taggers.engines.cache import per_process
from coffea_irc.taggers.engines.keras_graphs import Graph
from coffea_irc.taggers.inputs.image import ImageInputs
from coffea_irc.taggers.models import ensemble
from coffea_irc.taggers.models.arrays import ArrayModel, Feed, bound
from coffea_irc.taggers.models.network import Network
from coffea_irc.taggers.models.points import CloudTagger
from coffea_irc.taggers.options import accepted, options_of
from coffea_irc.taggers.reference import reference_jets
from coffea_irc.taggers.rule import Choice, Classes
from coffea_irc.taggers.state import is_library, methods_of


class KerasModel(ArrayModel):
    """What objects and files share."""

    def __init__(self) -> None:
        self.follow(self.graph.slots, dense.BATCH[self._processor()])
        self.trims = self.graph.backend != "jax"

    @property
    @abstractmethod
    def graph(self) -> Graph:
        """It is built in each process."""

    @property
    def device(self) -> str:
        """Where it runs in this process."""
        backend = self.graph.backend
        return (
            devices.described("TensorFlow") if backend == "tensorflow" else f"{self._processor()} (Keras on {backend})"
        )

    def _processor(self) -> str:
        return devices.device() if self.graph.backend == "tensorflow" else devices.keras_device()

    def run(self, feed: Feed) -> Any:
        """All of its outputs."""
        graph = self.graph
        return graph.run(*(bound(graph.slots, feed, ordered=graph.ordered) if graph.slots else feed.values()))

    def ends_linear(self, feed: Feed) -> bool:
        """Read from its layers."""
        return self.graph.ends_linear


def is_model(source: Any) -> bool:
    """Whether this is a ``keras.Model``."""
    return "keras" in sys.modules and isinstance(source, sys.modules["keras"].Model)


class KerasObject(KerasModel):
    """The user's own model, not a copy."""

    def __init__(self, model: Any) -> None:
        self.model = model
        super().__init__()

    @cached_property
    def graph(self) -> Graph:
        """It is built in each process."""
        return keras_graphs.of_model(self.model)

    @property
    def code(self) -> Sequence[Callable[..., Any]]:  # type: ignore[override]
        """The methods of the user's own layers."""
        return [KerasModel.run, *methods_of(self._layers())]

    @property
    def key(self) -> str:  # type: ignore[override]
        """Of its weights and the kinds of its layers."""
        kinds = [type(layer).__name__ for layer in self._layers()]
        return digest_of(kinds, *(np.asarray(weights).tobytes() for weights in self.model.get_weights()))

    def _layers(self) -> list[Any]:
        layers = [self.model]
        for layer in layers:
            layers += getattr(layer, "layers", [])
        return layers

    def __getstate__(self) -> dict[str, Any]:
        """On its way to a worker. Keras rebuilds a model by its classes' names, so the user's classes go with it."""
        kinds = {type(layer) for layer in self._layers()}
        own = {k.__name__: k for k in kinds if not is_library(getattr(sys.modules.get(k.__module__), "__file__", None))}
        return {k: v for k, v in vars(self).items() if k != "graph"} | {"model": (own, cloudpickle.dumps(self.model))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        own, model = state["model"]
        with devices.keras().saving.custom_object_scope(own):
            vars(self).update(state, model=cloudpickle.loads(model))


class KerasFile(KerasModel):
    """The model's files, from which each worker loads it."""

    def __init__(self, path: Path, signature: str | None) -> None:
        files = sorted(f for f in path.rglob("*") if f.is_file()) if path.is_dir() else [path]
        self.files = {str(file.relative_to(path.parent)): file.read_bytes() for file in files}
        self.entry, self.signature, self.is_traced = path.name, signature, path.is_dir()
        self.key = digest_of(*self.files.values(), signature)
        super().__init__()

    @property
    def graph(self) -> Graph:
        """It is built in each process."""
        return per_process(self.key, self._build)

    def _build(self) -> Graph:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in self.files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            path = Path(folder, self.entry)
            if path.is_dir():
                return keras_graphs.of_saved_model(path, self.signature)
            return keras_graphs.of_model(keras_graphs.load_file(path))


@dataclass
class OnImages(Model):
    """A model whose one input is the image."""

    model: KerasModel

    @property
    def device(self) -> str:
        """Where it runs in this process."""
        return self.model.device

    def __call__(self, batch: Images) -> Array:
        """Its output."""
        (slot,) = self.model.graph.slots
        return dense.DenseEngine(lambda images: self.model({slot.name: images}), slot.shape[1:], self.model.floats)(
            batch
        )


def recognises(path: Path) -> bool:
    """Whether this is a Keras file or a SavedModel."""
    return (path / "saved_model.pb").exists() or path.suffix in (".keras", ".h5", ".hdf5")


def _on_images(
    path: Path,
    *,
    imaging: Imaging = PAPER_IMAGING,
    signal: Classes = None,
    background: Classes = None,
    logits: bool = False,
    outputs: str | None = None,
    output: str | int | None = None,
    engine: str = "auto",
    signature: str | None = None,
) -> Composed:
    """As a :class:`Network`, if the sparse engine can run it."""
    choice = Choice(signal, background, logits, outputs, output)
    if path.is_file() and engine != "tensorflow":
        with reading(path):
            network = Network.from_keras(devices.keras(), keras_graphs.load_file(path), imaging)
        if network is not None and network.suits_sparse_engine:
            tagger = ensemble.tagger_of(path.stem, network, engine=engine, logits=logits)
            tagger.classes = choice.named()
            return tagger
    if engine not in ("auto", "tensorflow"):
        raise IRCError(f"{path} cannot run on the engine {engine!r}; use 'auto' or 'tensorflow'")
    with reading(path):
        model = KerasFile(path, signature)
        slots = model.graph.slots
        if [slot.size for slot in slots] != [imaging.pixels**2]:
            raise IRCError(
                f"the model takes {[slot.shape for slot in slots]}, not one image of {imaging.pixels} x "
                f"{imaging.pixels}; pass cloud=irc.Cloud(...) (--cloud) for padded particles, "
                "or imaging=irc.Imaging(pixels, pitch) (--pixels, --pitch)"
            )
        feed = {slots[0].name: render(reference_jets(Jets.none()), imaging).dense().reshape(-1, *slots[0].shape[1:])}
        model.fit_batch(feed)
        examples = model.outputs(feed)
        model.output = heads.chosen(choice, examples)
        rule = choice.rule(examples[model.output])
    chosen = [signature, model.output] if signature or len(examples) > 1 else []
    digest = digest_of(digest_of(*model.files.values(), asdict(imaging)), rule.key, *chosen)
    tagger = Composed(path.stem, ImageInputs(imaging), OnImages(model), rule, digest)
    tagger.imaging, tagger.output = imaging, model.output if len(examples) > 1 else None
    return tagger


@options_of(_on_images, CloudTagger)
def load(path: Path, **options: Any) -> Composed:
    """Its tagger: on a cloud if one is given, else on images."""
    on_cloud = options.get("cloud") is not None or options.get("preprocess")
    if unknown := set(options) - accepted(CloudTagger if on_cloud else _on_images) - {"signature"}:
        raise IRCError(f"{path} does not take {', '.join(sorted(unknown))} with{'' if on_cloud else 'out'} a cloud")
    if not on_cloud:
        return _on_images(path, **options)
    with reading(path):
        model = KerasFile(path, options.pop("signature", None))
    return CloudTagger(path.stem, model, **options)
