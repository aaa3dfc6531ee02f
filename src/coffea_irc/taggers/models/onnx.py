"""Point-cloud networks exported by weaver: an ONNX file, and the ``preprocess.json`` beside it."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from coffea_irc.core import machine
from coffea_irc.core.errors import IRCError, reading, require
from coffea_irc.core.jets import Array
from coffea_irc.core.provenance import digest_of
from coffea_irc.taggers.composed import Composed, Model
from coffea_irc.taggers.engines.batching import in_batches
from coffea_irc.taggers.engines.cache import per_process
from coffea_irc.taggers.inputs.cloud import CloudInputs
from coffea_irc.taggers.inputs.trimming import Feed, agree
from coffea_irc.taggers.rule import Choice, Classes

BATCH = 8  # graph networks are fastest on a CPU while their activations fit the cache


class OnnxModel(Model):
    """The graph with its side files read in, so that nothing depends on where it is run."""

    def __init__(self, path: Path, examples: Feed) -> None:
        onnx = require("onnx", "onnx")
        model = onnx.load(path)
        self.content = model.SerializeToString()
        self.key = digest_of(self.content)
        types = {x.name: x.type.tensor_type.elem_type for x in model.graph.input}
        needed = self._session().get_inputs()
        self.dtypes = {x.name: onnx.helper.tensor_dtype_to_np_dtype(types[x.name]) for x in needed}
        if missing := [name for name in self.dtypes if name not in examples]:
            raise IRCError(f"the model takes {', '.join(missing)}, which its preprocess.json does not describe")
        self.fixed = isinstance(needed[0].shape[0], int)
        self.batch = needed[0].shape[0] if self.fixed else 1
        self.examples = self(examples)
        if not self.fixed:
            # A graph traced on one jet may declare any batch, and then fail or mix the jets of a larger one.
            with suppress(Exception):
                self.batch = BATCH if agree(self._run(examples), self.examples) else 1

    @property
    def device(self) -> str:
        """Where it runs in this process."""
        return "CPU (onnxruntime)"

    def __call__(self, batch: Feed) -> Array:
        """Its first output."""

        def run(*arrays: Array) -> Array:
            return self._run(dict(zip(batch, arrays, strict=True)))

        return in_batches(run, list(batch.values()), self.batch, fixed=self.fixed)

    def _run(self, feed: Feed) -> Array:
        typed = {name: feed[name].astype(dtype, copy=False) for name, dtype in self.dtypes.items()}
        return self._session().run(None, typed)[0].reshape(len(feed[next(iter(typed))]), -1)

    def _session(self) -> Any:
        def build() -> Any:
            runtime = require("onnxruntime", "onnx")
            options = runtime.SessionOptions()
            options.intra_op_num_threads = machine.threads()
            options.log_severity_level = 4
            return runtime.InferenceSession(self.content, options, providers=["CPUExecutionProvider"])

        return per_process(self.key, build)


def recognises(path: Path) -> bool:
    """Whether this is an ONNX file, or a folder with just one."""
    return len(list(path.glob("*.onnx"))) == 1 if path.is_dir() else path.suffix == ".onnx"


def load(
    path: Path,
    *,
    signal: Classes = None,
    background: Classes = None,
    logits: bool = False,
    outputs: str | None = None,
    features: Mapping[str, Callable[..., Any]] | None = None,
    carry: Collection[str] = (),
    preprocess: str | Path | None = None,
) -> Composed:
    """The tagger of such a file or folder."""
    path = next(path.glob("*.onnx")) if path.is_dir() else path
    preprocess = Path(preprocess or path.with_name("preprocess.json"))
    if not preprocess.exists():
        raise IRCError(f"{preprocess} is missing; put weaver's preprocess.json beside the model, or pass preprocess=")
    with reading(preprocess):
        config = json.loads(preprocess.read_bytes())
        groups = {name: config[name] for name in config["input_names"]}
        inputs = CloudInputs(groups, features or {}, [carry] if isinstance(carry, str) else carry)
    with reading(path):
        model = OnnxModel(path, inputs.examples())
    rule = Choice(signal, background, logits, outputs).rule(model.examples, config.get("output_names", ()))
    name = path.resolve().parent.name if path.stem == "model" else path.stem
    return Composed(
        name, inputs, model, rule, digest_of(model.key, groups, inputs.carry, sorted(inputs.features), rule.key)
    )
