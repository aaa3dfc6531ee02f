"""What all models of plain arrays share: matching their inputs, batching, and finding the output that is the score."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.taggers.composed import Model
from coffea_irc.taggers.engines.batching import in_batches

Feed = Mapping[str, Array]
TRACED_BATCHES = (1, 2, 3, 4, 5, 8, 10, 16, 32, 64, 100, 128, 256, 512)


class ArrayModel(Model):
    """It takes named arrays whose first axis is the jets.

    Attributes:
        key: A digest of what it is made of.
        batch: The most jets that it gets at once; if ``fixed``, exactly so many.
        is_traced: Whether it is an exported graph, which may declare any batch and yet work for only one.
        trims: Whether inputs of many lengths cost it nothing, as they would if it were compiled for each.
        calls_are_cheap: Whether it pays to give each length a batch of its own.
        floats: The precision in which its inputs are made.
        output: The name of the output that is used.
    """

    key: str | None = None
    batch = 256
    fixed = False
    is_traced = False
    trims = True
    calls_are_cheap = False
    floats = "float32"
    output = "0"

    @abstractmethod
    def run(self, feed: Feed) -> Any:
        """One batch. It may return an array, or a tuple or mapping of them."""

    def running(self) -> AbstractContextManager[Any]:
        """The context in which it is run."""
        return nullcontext()

    def ends_linear(self, feed: Feed) -> bool:
        """Whether the output is known to come straight from a linear layer, and so is no probability."""
        return False

    def __call__(self, batch: Feed) -> Array:
        """``(jets, width)`` of its output."""
        return self._batched(batch, self.output)

    def follow(self, slots: Sequence[Slot], batch: int) -> None:
        """Take the batch and the precision that a model declares; ``batch`` is for one that leaves it open."""
        declared = next((slot.shape[0] for slot in slots if slot.shape and slot.shape[0]), None)
        self.fixed, self.batch = declared is not None, declared or batch
        self.floats = "float64" if any(slot.dtype == "float64" for slot in slots) else "float32"

    def fit_batch(self, examples: Feed) -> None:
        """Find the batch that a traced graph really takes."""
        if self.is_traced and not self.fixed:
            wished, self.batch, self.fixed = self.batch, self._traced_batch(examples), True
            name, expected = next(iter(self.outputs(examples).items()))
            with suppress(Exception):
                if agree(_per_jet(_named(self.run(examples))[name], len(expected)), expected):
                    self.batch, self.fixed = wished, False

    def outputs(self, feed: Feed) -> dict[str, Array]:
        """Each output that has a row of numbers for every jet."""
        size = self.batch if self.fixed else min(self.batch, 2, _rows(feed))
        names = _per_jet_names(self.run(_resized(feed, size)), size)
        return {name: self._batched(feed, name) for name in names}

    def _traced_batch(self, examples: Feed) -> int:
        for size in TRACED_BATCHES:
            with suppress(Exception):
                _per_jet_names(self.run(_resized(examples, size)), size)
                return size
        return 1  # and fail in the open

    def _batched(self, feed: Feed, output: str) -> Array:
        def run(*arrays: Array) -> Array:
            return _per_jet(_named(self.run(dict(zip(feed, arrays, strict=True))))[output], len(arrays[0]))

        return in_batches(run, list(feed.values()), self.batch, fixed=self.fixed)


class ArrayFunction(ArrayModel):
    """Any function of NumPy arrays."""

    trims = False

    def __init__(self, function: Callable[..., Any]) -> None:
        self.code = [function]

    def run(self, feed: Feed) -> Any:
        """It gets them by position."""
        return self.code[0](*feed.values())


def _rows(feed: Feed) -> int:
    return len(next(iter(feed.values())))


def _resized(feed: Feed, rows: int) -> Feed:
    return {name: array[np.arange(rows) % len(array)] for name, array in feed.items()}


def _named(returned: Any) -> dict[str, Any]:
    if hasattr(returned, "_asdict"):
        returned = returned._asdict()
    if isinstance(returned, Mapping):
        return {str(name): value for name, value in returned.items()}
    if isinstance(returned, tuple | list) and not any(map(np.isscalar, returned)):
        return {str(i): value for i, value in enumerate(returned)}
    return {"0": returned}


def as_numpy(tensor: Any) -> Array:
    """Any library's tensor in float64."""
    return np.asarray(tensor.detach().cpu().double() if hasattr(tensor, "detach") else tensor).astype(np.float64)


def _per_jet(tensor: Any, jets: int) -> Array:
    output = as_numpy(tensor)
    if jets == 1 and output.ndim < 2:  # squeeze() takes the jets' axis too
        return output.reshape(1, -1)
    if output.shape[:1] != (jets,) or sum(size != 1 for size in output.shape[1:]) > 1 or not output.size:
        raise IRCError(f"returned the shape {output.shape} for {jets} jets; return (jets,) or (jets, classes)")
    return output.reshape(jets, -1)


def _per_jet_names(returned: Any, jets: int) -> list[str]:
    outputs, names = _named(returned), []
    for name, tensor in outputs.items():
        with suppress(TypeError, ValueError) if len(outputs) > 1 else nullcontext():
            if tensor is not None and _per_jet(tensor, jets).size:
                names.append(name)
    if not names:
        raise IRCError("returned no array with a row for each jet; return (jets,) or (jets, classes)")
    return names


def agree(a: Array, b: Array) -> bool:
    """Whether two runs differ by no more than float32 rounding. A tiny probability counts as much as a large one."""
    signed = (b < 0).any()
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-4, atol=1e-5 * abs(b).max() if signed else 0)


@dataclass(frozen=True, slots=True)
class Slot:
    """An input as a model file declares it, with None for any size."""

    name: str
    shape: tuple[int | None, ...]
    dtype: str | None

    def fitted(self, array: Array) -> Array | None:
        """The array in the declared type and, by adding or dropping an axis of size 1, shape; None if it cannot be."""
        shapes = [array.shape]
        if len(self.shape) == array.ndim - 1:
            shapes = [array.shape[:i] + array.shape[i + 1 :] for i in range(1, array.ndim) if array.shape[i] == 1]
        elif len(self.shape) == array.ndim + 1:
            shapes = [(*array.shape[:i], 1, *array.shape[i:]) for i in range(1, array.ndim + 1) if self.shape[i] == 1]
        for shape in shapes:
            sizes = zip(self.shape[1:], shape[1:], strict=False)
            if not self.shape or (len(shape) == len(self.shape) and all(want in (None, size) for want, size in sizes)):
                return array.reshape(shape).astype(self.dtype or array.dtype, copy=False)
        return None

    @property
    def size(self) -> int | None:
        """The numbers that it takes for each jet."""
        return None if None in self.shape[1:] else math.prod(size or 0 for size in self.shape[1:])


def bound(slots: Sequence[Slot], feed: Feed, *, ordered: bool = True) -> list[Array]:
    """The array for each slot: by name if all names match, else by position or, where there is no order, by shape."""
    if all(slot.name in feed for slot in slots):
        arrays = [slot.fitted(feed[slot.name]) for slot in slots]
    elif (
        ordered
        and len(slots) == len(feed)
        and all(s.name == n for s, n in zip(slots, feed, strict=True) if s.name in feed)
    ):
        arrays = [slot.fitted(array) for slot, array in zip(slots, feed.values(), strict=True)]
    else:
        fitting = [[name for name in feed if slot.fitted(feed[name]) is not None] for slot in slots]
        is_clear = sorted(fitting) == sorted([name] for name in feed)
        arrays = [slot.fitted(feed[names[0]]) if is_clear else None for slot, names in zip(slots, fitting, strict=True)]
    if any(array is None for array in arrays):
        takes = ", ".join(f"{slot.name} {slot.shape}" for slot in slots)
        gives = ", ".join(f"{name} {(None, *array.shape[1:])}" for name, array in feed.items())
        raise IRCError(
            f"takes {takes}, but its cloud gives {gives}; "
            "give the cloud's inputs the model's names, and check its features, length and channels_first"
        )
    return arrays  # type: ignore[return-value]
