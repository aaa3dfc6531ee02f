"""The axes that measurements share, and filling and reading histograms by axis name."""

from __future__ import annotations

from typing import Any

import hist
import lz4.frame
import numpy as np

from coffea_irc.core.jets import Array
from coffea_irc.stats.tags import SQUARE, WEIGHT

Hists = dict[str, hist.Hist]


def weighted(*axes: Any) -> hist.Hist:
    """An empty histogram of weights and their squares."""
    return hist.Hist(*axes, storage=hist.storage.Weight())


def with_sums(axes: Any, sums: Array) -> hist.Hist:
    """The one that holds these sums of ``stats.tags``, which lie in the order of its cells, flow bins included."""
    h = weighted(*axes)
    h.view(flow=True)[...] = sums[..., [WEIGHT, SQUARE]].reshape(*h.axes.extent, 2)
    return h


def packed(h: hist.Hist) -> dict[str, Any]:
    """Its filled cells alone, for a pickle: an ensemble's study is mostly empty, and travels with every chunk."""
    cells = np.asarray(h.view(flow=True)).T  # boost-histogram's first axis varies fastest
    parts = [cells[name] for name in cells.dtype.names] if cells.dtype.names else [cells]
    filled = np.logical_or.reduce([part != 0 for part in parts])
    content = {"filled": np.packbits(filled).tobytes(), "cells": lz4.frame.compress(cells[filled].tobytes())}
    return {"axes": list(h.axes), "storage": h.storage_type.__name__} | content


def unpacked(parts: dict[str, Any]) -> hist.Hist:
    """The histogram that was :func:`packed`."""
    h = hist.Hist(*parts["axes"], storage=getattr(hist.storage, parts["storage"])())
    cells = np.asarray(h.view(flow=True)).T
    filled = np.unpackbits(np.frombuffer(parts["filled"], np.uint8), count=cells.size).view(bool)
    cells[filled.reshape(cells.shape)] = np.frombuffer(lz4.frame.decompress(parts["cells"]), cells.dtype)
    return h


def member_axis(members: int) -> hist.axis.Integer:
    """One bin for each network of an ensemble."""
    return hist.axis.Integer(0, members, name="member", label="Ensemble member", flow=False)


def flag_axis(name: str, label: str) -> hist.axis.Integer:
    """No and yes."""
    return hist.axis.Integer(0, 2, name=name, label=label, flow=False)


def names_axis(name: str, label: str, names: Any) -> hist.axis.StrCategory:
    """A fixed list of names."""
    return hist.axis.StrCategory(list(names), name=name, label=label, overflow=False)


def change_axis(edges: Array) -> hist.axis.Variable:
    """An axis for the size of a change in the score, with edges from ``stats.quantiles.log_edges``."""
    return hist.axis.Variable(edges, name="change", label=r"$|\Delta Y|$")


def bin_of(axis: Any, values: Array, *, closed: bool = False) -> Array:
    """Index for :func:`fill` on an axis with both flow bins. ``closed`` puts the top edge itself in the last bin."""
    edges = axis.edges
    index = np.searchsorted(edges, values, side="right")
    return index - (values == edges[-1]) if closed else index


def fill(h: hist.Hist, weight: Any = None, **bins: Any) -> None:
    """Fill by each axis's bin index, flow bins counted, broadcasting.

    ``Hist.fill`` would search the same axes again for each histogram and member; see ``benchmarks/filling.py``.
    """
    view = h.view(flow=True)
    strides = dict(zip(h.axes.name, np.array(view.strides) // view.itemsize, strict=True))
    cells = sum(bins[name] * stride for name, stride in strides.items())
    cells, weights = (a.ravel() for a in np.broadcast_arrays(cells, 1.0 if weight is None else weight))
    storage = view.ravel(order="K")
    if weight is None:
        np.add.at(storage, cells, 1.0)
    else:
        np.add.at(storage["value"], cells, weights)
        np.add.at(storage["variance"], cells, weights**2)


def sums(h: hist.Hist, *names: str) -> tuple[Array, Array]:
    """The weights and their squares along the named axes, flow bins included, summed over all other axes."""
    if set(names) != set(h.axes.name):
        h = h.project(*names)
    order = [h.axes.name.index(name) for name in names]
    weights = h.values(flow=True)
    squares = h.variances(flow=True) if h.storage_type is hist.storage.Weight else weights
    return weights.transpose(order), squares.transpose(order)
