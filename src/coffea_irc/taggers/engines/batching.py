"""Running a model on a bounded number of rows at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from coffea_irc.core.jets import Array


def in_batches(run: Callable[..., Any], arrays: Sequence[Array], size: int, *, fixed: bool = False) -> Array:
    """``(rows, outputs)`` in float64. For a model whose batch is ``fixed``, the last one is filled up with copies."""
    rows = len(arrays[0])
    if fixed and rows % size:
        arrays = [np.concatenate((array, np.repeat(array[-1:], -rows % size, axis=0))) for array in arrays]
    running = [run(*(array[start : start + size] for array in arrays)) for start in range(0, rows, size)]
    return np.concatenate([np.asarray(output) for output in running])[:rows].reshape(rows, -1).astype(np.float64)
