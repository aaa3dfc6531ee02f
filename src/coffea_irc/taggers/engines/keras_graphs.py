"""Keras models and SavedModels as plain functions of arrays."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from coffea_irc.core.errors import IRCError
from coffea_irc.taggers.engines import devices
from coffea_irc.taggers.models.arrays import Slot

SIDE_EFFECTS = re.compile("PyFunc|Write|ReadFile|MatchingFiles|Dataset|Print|Debug|Rpc|ImmutableConst")
# Keras 2 saved these arguments, which had no effect on these layers, and Keras 3 refuses them.
KERNEL = ("kernel_initializer", "kernel_regularizer", "kernel_constraint")
OBSOLETE = {
    "DepthwiseConv2D": ("groups", *KERNEL),
    "SeparableConv2D": ("groups", *KERNEL),
    "Conv2DTranspose": ("groups",),
}


@dataclass(frozen=True, slots=True)
class Graph:
    """``run`` takes an array for each slot; a subclassed model declares none.

    Attributes:
        ordered: Whether the slots are in the order that the model's author gave them.
        ends_linear: Whether its one output comes straight from a dense layer.
    """

    run: Callable[..., Any]
    slots: Sequence[Slot]
    backend: str = "tensorflow"
    ordered: bool = False
    ends_linear: bool = False


def of_model(model: Any) -> Graph:
    """For a Keras model, with the weights that it has whenever it is run."""
    keras = devices.keras()
    is_functional = isinstance(model, keras.Function)
    declared = model.input if is_functional else getattr(model, "inputs", [])
    tensors = keras.tree.flatten(declared)
    names = sorted(declared) if isinstance(declared, Mapping) else [tensor.name for tensor in tensors]
    slots = [Slot(name, tuple(tensor.shape), tensor.dtype) for name, tensor in zip(names, tensors, strict=True)]
    built = {} if slots else model.get_build_config() or {}
    # A subclass that takes a dict was built with its keys.
    keys = list(built["input_shape"]) if isinstance(built.get("input_shape"), Mapping) else []
    required = [p for p in inspect.signature(model.call).parameters.values() if p.default is p.empty]
    takes_several = sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in required) > 1

    def call(*arrays: Any) -> Any:
        if is_functional:
            arrays = (keras.tree.pack_sequence_as(declared, arrays),)
        elif keys:
            arrays = (dict(zip(keys, arrays, strict=True)),)
        elif len(arrays) > 1 and not takes_several:
            arrays = (list(arrays),)
        outputs = model(*arrays, training=False)
        is_listed = is_functional and isinstance(outputs, list | tuple)
        return dict(zip(model.output_names, outputs, strict=True)) if is_listed else outputs

    def eagerly(*arrays: Any) -> Any:
        return call(*map(keras.ops.convert_to_tensor, arrays))

    backend, last = keras.backend.backend(), model.layers[-1] if model.layers else None
    run = eagerly
    if backend == "tensorflow":
        tf = devices.tensorflow()
        specs = [tf.TensorSpec(slot.shape, slot.dtype) for slot in slots]
        run = tf.function(call, input_signature=specs or None, reduce_retracing=True, autograph=not slots)
    is_dense = isinstance(last, keras.layers.Dense) and last.activation is keras.activations.linear
    is_linear = is_dense and bool(slots) and len(model.outputs) == 1
    ordered = not (keys or isinstance(declared, Mapping))
    return Graph(run, slots or [Slot(key, (), None) for key in keys], backend, ordered, is_linear)


def of_saved_model(folder: Path, signature: str | None) -> Graph:
    """For the named signature, the default one, or the only one."""
    tf = devices.tensorflow()
    _refuse_programs(folder)
    model = tf.saved_model.load(folder)
    names = list(model.signatures)
    signature = signature or (names[0] if len(names) == 1 else "serving_default")
    if signature not in names:
        raise IRCError(f"the model has the signatures {names}; name one with signature= (--signature)")
    specs = model.signatures[signature].structured_input_signature[1]
    slots = [Slot(name, tuple(spec.shape) if spec.shape.rank else (), spec.dtype.name) for name, spec in specs.items()]

    def call(*arrays: Any) -> Any:
        return dict(sorted(model.signatures[signature](**dict(zip(specs, arrays, strict=True))).items()))

    return Graph(tf.function(call, input_signature=list(specs.values()), autograph=False), slots)


def _refuse_programs(folder: Path) -> None:
    """A SavedModel is a graph of any operations. One that scores jets needs none that call Python or touch files."""
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    for meta in SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs:
        for node in chain(meta.graph_def.node, *(function.node_def for function in meta.graph_def.library.function)):
            if SIDE_EFFECTS.search(node.op):
                raise IRCError(
                    f"the model uses the operation {node.op}; if you trust it, load it in a function instead"
                )


def load_file(path: Path) -> Any:
    """The model in a ``.keras`` or HDF5 file, unless it holds code."""
    keras = devices.keras()

    def lenient(name: str) -> type:
        def from_config(cls: type, config: dict[str, Any]) -> Any:
            return getattr(keras.layers, name)(**{k: v for k, v in config.items() if k not in OBSOLETE[name]})

        return type(name, (getattr(keras.layers, name),), {"from_config": classmethod(from_config)})

    older = {} if path.suffix == ".keras" else {name: lenient(name) for name in OBSOLETE}
    try:
        return keras.saving.load_model(path, older, compile=False, safe_mode=True)
    except (TypeError, ValueError) as error:
        if not re.search("Lambda|lambda|custom_object|Could not locate", str(error)):
            raise
        raise IRCError(
            "it has Lambda layers or classes of its own, whose code is not run from a file. If you trust it, load it "
            "in a module of your own, say my_tagger.py, and pass my_tagger:model\n"
            "    import keras\n"
            "    from my_network import *  # its own classes\n"
            "    model = keras.saving.load_model(path, safe_mode=False)"
        ) from None
