"""Any measurement as a function of arrays."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.formats.branches import is_lazy
from coffea_irc.measure.measurement import Measurement
from coffea_irc.taggers.base import Tagger

Inputs = Mapping[str, Any] | None


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a chunk of events comes from."""

    dataset: str | None = None
    file: str = ""
    first_row: int = 0


def measure(
    measurement: Measurement,
    tagger: Tagger,
    jets: Any,
    weights: Any,
    labels: Any,
    inputs: Inputs,
    origin: Origin | None = None,
    extras: Inputs = None,
) -> Any:
    """The result for concrete arrays, or a delayed one for lazy arrays."""
    inputs, extras = inputs or {}, {key: value for key, value in (extras or {}).items() if value is not None}
    names, roles, where = list(inputs), list(extras), origin or Origin()

    def kernel(tagger: Tagger, jets: Any, weights: Any, labels: Any, *values: Any) -> Any:
        given = {"weights": weights, "labels": labels, "inputs": dict(zip(names, values, strict=False))}
        given["extras"] = dict(zip(roles, values[len(names) :], strict=True))
        sample = measurement.sample(tagger, jets, **given, first_row=where.first_row)
        return measurement(replace(sample, file=where.file), tagger, where.dataset)

    arrays = [jets, weights, labels, *inputs.values(), *extras.values()]
    lazy = next(filter(is_lazy, arrays), None)
    if lazy is None:
        return kernel(tagger, *arrays)

    import dask

    shared = dask.delayed(tagger, traverse=False)
    if any(np.ndim(array) for array in arrays if isinstance(array, np.ndarray | list)):
        raise IRCError("some of these arrays are lazy and some are not; take them all from the same events")
    columns = [array.to_delayed() if is_lazy(array) else [array] * lazy.npartitions for array in arrays]
    parts = [dask.delayed(kernel)(shared, *partition) for partition in zip(*columns, strict=True)]
    while len(parts) > 1:
        parts = [dask.delayed(reduce)(operator.add, parts[i : i + 8]) for i in range(0, len(parts), 8)]
    return parts[0]
