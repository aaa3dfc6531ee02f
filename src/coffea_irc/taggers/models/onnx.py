"""ONNX files, with a cloud or with weaver's ``preprocess.json`` beside them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from coffea_irc.core import machine
from coffea_irc.core.errors import IRCError, reading, require
from coffea_irc.core.provenance import digest_of
from coffea_irc.taggers.engines.cache import per_process
from coffea_irc.taggers.models.arrays import ArrayModel, Feed, Slot, bound
from coffea_irc.taggers.models.points import CloudTagger
from coffea_irc.taggers.options import options_of

CUDA = "CUDAExecutionProvider"
BATCH = {"CPU": 8, "GPU": 256}  # graph networks are fastest on a CPU while their activations fit the cache
RESHAPING = ("Identity", "Squeeze", "Reshape", "Flatten", "Cast", "Add")  # Add, as the bias after a MatMul


class OnnxModel(ArrayModel):
    """The graph with its side files read in, so that nothing depends on where it is run."""

    is_traced = True

    def __init__(self, path: Path) -> None:
        onnx = require("onnx", "onnx")
        model = onnx.load(path)
        self.content = model.SerializeToString()
        self.key = digest_of(self.content)
        types = {x.name: x.type.tensor_type.elem_type for x in model.graph.input}
        self.slots = [
            Slot(
                x.name,
                tuple(size if isinstance(size, int) and size > 0 else None for size in x.shape),
                onnx.helper.tensor_dtype_to_np_dtype(types[x.name]).name,
            )
            for x in self._session().get_inputs()
        ]
        self.names = [x.name for x in self._session().get_outputs()]
        makers = {name: node for node in model.graph.node for name in node.output}
        self.linear = [name for name in self.names if _is_linear(name, makers)]
        self.follow(self.slots, BATCH[self._processor])
        self.calls_are_cheap = self._processor == "CPU" and not self.fixed

    @property
    def device(self) -> str:
        """Where it runs in this process."""
        return f"{self._processor} (onnxruntime)"

    @property
    def _processor(self) -> str:
        return "GPU" if CUDA in self._session().get_providers() else "CPU"

    def run(self, feed: Feed) -> Any:
        """All of its outputs."""
        arrays = {slot.name: array for slot, array in zip(self.slots, bound(self.slots, feed), strict=True)}
        return dict(zip(self.names, self._session().run(None, arrays), strict=True))

    def ends_linear(self, feed: Feed) -> bool:
        """Read from the graph."""
        return self.output in self.linear

    def _session(self) -> Any:
        def build() -> Any:
            runtime = require("onnxruntime", "onnx")
            options = runtime.SessionOptions()
            options.intra_op_num_threads = machine.threads()
            options.log_severity_level = 4
            # TF32 keeps three digits. Here it is a setting of this one session.
            gpu = [(CUDA, {"use_tf32": 0})] if CUDA in runtime.get_available_providers() else []
            return runtime.InferenceSession(self.content, options, providers=[*gpu, "CPUExecutionProvider"])

        return per_process(self.key, build)


def _is_linear(name: str, makers: dict[str, Any]) -> bool:
    node = makers.get(name)
    if node is not None and node.op_type in RESHAPING:
        return _is_linear(next((x for x in node.input if x in makers), ""), makers)
    return node is not None and node.op_type in ("Gemm", "MatMul")


def recognises(path: Path) -> bool:
    """Whether this is an ONNX file, or a folder with just one."""
    return len(list(path.glob("*.onnx"))) == 1 if path.is_dir() else path.suffix == ".onnx"


@options_of(CloudTagger)
def load(path: Path, **options: Any) -> CloudTagger:
    """The tagger of such a file or folder."""
    path = next(path.glob("*.onnx")) if path.is_dir() else path
    if options.get("cloud") is None:
        preprocess = options["preprocess"] = Path(options.get("preprocess") or path.with_name("preprocess.json"))
        if not preprocess.exists():
            raise IRCError(
                f"{preprocess} is missing, so nothing says what {path.name} takes; pass cloud=irc.Cloud(...) "
                "(--cloud), or put weaver's file beside the model, or pass preprocess="
            )
    with reading(path):
        model = OnnxModel(path)
    return CloudTagger(path.resolve().parent.name if path.stem == "model" else path.stem, model, **options)
