"""Columns by flat name (``PFCand_pt``), whether they come from NanoEvents of any schema or straight from uproot."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import getitem
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array

# Name -> a function that reads the column, so that only the columns that are asked for are read.
Branches = Mapping[str, Callable[[], Any]]


def flat_name(key: str) -> str:
    """Delphes' ``Jet/Jet.PT`` as ``Jet_PT``."""
    return key.rsplit("/", 1)[-1].replace(".", "_")


def of_events(events: Any, collections: Iterable[str]) -> Branches:
    """The top-level columns of ``events``, and those inside the given collections."""
    branches = {flat_name(key): partial(getitem, events, key) for key in events.fields}
    for name in set(collections) & set(events.fields):
        records = events[name]
        branches |= {f"{name}_{field}": partial(getitem, records, field) for field in records.fields}
    return branches


def fields_of(branches: Branches, collection: str) -> list[str]:
    """The fields that a collection has."""
    return [key.removeprefix(f"{collection}_") for key in branches if key.startswith(f"{collection}_")]


def find_column(branches: Branches, collection: str, name: str) -> Any:
    """A field of the collection, or else any column by its full name."""
    for key in (f"{collection}_{name}", flat_name(name)):
        if key in branches:
            return branches[key]()
    similar = difflib.get_close_matches(name, [*fields_of(branches, collection), *branches], 4)
    raise IRCError(
        f"it has no branch {name!r}" + (f"; is it {' or '.join(similar)}?" if similar else "; check the name")
    )


def is_lazy(array: Any) -> bool:
    """Whether this is a dask-awkward array."""
    return type(array).__module__.startswith("dask_awkward")


def compute(
    kernel: Callable[[dict[str, ak.Array]], ak.Array], branches: Branches, keys: Sequence[str], advice: str
) -> Any:
    """``kernel`` of the named columns: at once or, under dask-awkward, partition by partition."""
    if missing := [key for key in keys if key not in branches]:
        raise IRCError(f"the events have no {', '.join(missing)}; {advice}")
    columns = [branches[key]() for key in keys]

    def run(*arrays: ak.Array) -> ak.Array:
        tracing = ak.backend(*arrays) == "typetracer"
        concrete = [
            ak.typetracer.length_zero_if_typetracer(array) if tracing else ak.materialize(array) for array in arrays
        ]
        output = kernel(dict(zip(keys, concrete, strict=True)))
        return (
            ak.Array(output.layout.to_typetracer(forget_length=True), behavior=output.behavior) if tracing else output
        )

    if is_lazy(columns[0]):
        import dask_awkward

        return dask_awkward.map_partitions(run, *columns, label="irc-jets")
    return run(*columns)


def flat(column: ak.Array) -> Array:
    """All of a column's numbers, end to end."""
    return np.asarray(ak.to_numpy(ak.flatten(column, axis=None)))


def traits_of(collection: str, radius: float | None = None) -> dict[str, Any]:
    """What a collection's name tells of its jets: in ``JetPUPPIAK8`` or ``AK15Puppi``, the radius."""
    if stated := re.search(r"(?:AK|CA|KT)(\d\d?)(?!\d)", collection):
        radius = int(stated[1]) / 10
    return {"collection": collection} | ({"radius": radius} if radius else {})
