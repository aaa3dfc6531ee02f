"""PyTorch modules. The library is the user's to import: one who has a module has done so."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.provenance import digest_of
from coffea_irc.taggers.models.arrays import ArrayModel, Feed, as_numpy
from coffea_irc.taggers.models.points import CloudTagger
from coffea_irc.taggers.options import options_of
from coffea_irc.taggers.state import State, methods_of

BATCH = {"cpu": 24, "other": 256}  # a CPU is fastest while the activations fit its cache
PICKLES = (".pt", ".pth", ".pt2", ".ckpt", ".pkl", ".pickle", ".joblib", ".bin", ".tar", ".ts", ".jit")
_mode = threading.RLock()  # threads share a module, and with it its mode


def is_module(source: Any) -> bool:
    """Whether this is a ``torch.nn.Module``."""
    return "torch" in sys.modules and isinstance(source, sys.modules["torch"].nn.Module)


class TorchModel(ArrayModel):
    """The user's own module, not a copy: it runs with the weights, device and precision that it has at the time."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.batch = BATCH.get(self._like().device.type, BATCH["other"])

    @property
    def device(self) -> str:
        """Where it runs in this process."""
        device = self._like().device
        return "CPU (PyTorch)" if device.type == "cpu" else f"GPU (PyTorch, {device.type})"

    @property
    def floats(self) -> str:  # type: ignore[override]
        """NumPy lacks the narrower ones, which PyTorch then rounds to."""
        return "float64" if self._like().element_size() == 8 else "float32"

    @property
    def code(self) -> Sequence[Callable[..., Any]]:  # type: ignore[override]
        """The methods of its layers' classes, and the functions that the layers hold."""
        layers = list(self.module.modules())
        held = (
            value
            for layer in layers
            for value in chain(vars(layer).values(), layer._forward_hooks.values(), layer._forward_pre_hooks.values())
        )
        return [TorchModel.run, *methods_of(layers), *(value for value in held if isinstance(value, FunctionType))]

    @property
    def key(self) -> str:  # type: ignore[override]
        """Of its weights, and of its layers with their settings. Counters, as attributes or buffers, are left out."""
        import torch

        ignored = State.of(self.code).assigned | {"training"}
        parts: list[Any] = []
        for name, layer in self.module.named_modules():
            plain = {k: v for k, v in vars(layer).items() if k not in ignored and _is_setting(v)}
            script = getattr(layer, "code", None) if isinstance(layer, torch.jit.ScriptModule) else None
            parts.append([name, type(layer).__name__, plain, script])
        for name, tensor in self.module.state_dict().items():
            if torch.is_tensor(tensor) and (tensor.numel() > 1 or tensor.is_floating_point()):
                values = (tensor.dequantize() if tensor.is_quantized else tensor).detach().cpu().contiguous()
                parts += [name, str(tensor.dtype), values.reshape(-1).view(torch.uint8).numpy().tobytes()]
        return digest_of(*parts)

    @contextmanager
    def running(self) -> Iterator[None]:
        """In eval mode and without gradients. Each layer gets its own mode back."""
        import torch

        with _mode, torch.no_grad():
            modes = [(layer, layer.training) for layer in self.module.modules() if hasattr(layer, "training")]
            try:
                if any(training for _, training in modes):
                    with suppress(NotImplementedError):  # an exported program has its mode built in
                        self.module.eval()
                yield
            finally:
                for layer, training in modes:
                    layer.training = training

    def run(self, feed: Feed) -> Any:
        """It gets tensors by position."""
        import torch

        like = self._like()
        tensors = (torch.from_numpy(np.ascontiguousarray(array)) for array in feed.values())
        return self.module(*(x.to(like.device, like.dtype if x.is_floating_point() else None) for x in tensors))

    def ends_linear(self, feed: Feed) -> bool:
        """Seen by watching its linear layers."""
        import torch

        seen: list[Any] = []

        def note(layer: Any, inputs: Any, output: Any) -> None:
            if not output.is_nested:  # as a transformer's particles are
                seen.append(output[:1].clone())

        with ExitStack() as hooks:
            for layer in self.module.modules():
                if isinstance(layer, torch.nn.Linear):
                    hooks.enter_context(layer.register_forward_hook(note))
            found = self({name: array[: min(self.batch, 2)] for name, array in feed.items()})[0]
        return any(y.numel() == found.size and np.allclose(as_numpy(y).ravel(), found, 1e-5, 1e-7) for y in seen)

    def _like(self) -> Any:
        """A tensor with its device and precision."""
        import torch

        tensors = chain(self.module.parameters(), self.module.buffers(), [torch.zeros(0, dtype=torch.float32)])
        return next(tensor for tensor in tensors if tensor.is_floating_point())


def _is_setting(value: Any) -> bool:
    return all(map(_is_setting, value)) if isinstance(value, tuple) else isinstance(value, bool | int | float | str)


def recognises(path: Path) -> bool:
    """Whether this is a file of PyTorch's, or a pickle."""
    return path.suffix in (*PICKLES, ".safetensors")


@options_of(CloudTagger)
def load(path: Path, **options: Any) -> NoReturn:
    """Such a file is never loaded."""
    why = "could run code on loading, so it is not opened" if path.suffix in PICKLES else "holds weights but no network"
    how = f"torch.load({str(path)!r}, weights_only=True)"
    if path.suffix not in PICKLES:
        how = f"safetensors.torch.load_file({str(path)!r})"
    raise IRCError(
        f"{path} {why}. Load it in a module of your own, say my_tagger.py, and pass my_tagger:model\n"
        "    import torch; from my_network import Network\n"
        "    model = Network()\n"
        f"    model.load_state_dict({how})\n"
        "For TorchScript that you trust, model = torch.jit.load(path)"
    )
