"""Zero-padded arrays, as most public data sets store jets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.boundary import as_sample
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.core.particles import ENERGY, MASS


def from_padded(
    array: Any, columns: Sequence[str | None], *, unit: str | None = None, axis: int = -1, radius: float | None = None
) -> ak.Array:
    """Jets from a zero-padded ``(jets, particles, columns)`` array.

    Args:
        array: Three dimensions, jets first.
        columns: What each column is, such as ``("E", "px", "py", "pz")`` or ``("pt", "eta", "phi", "pdgId")``.
            ``"rapidity"`` may stand in for ``"eta"``. Without an energy or a mass, particles are massless.
            ``"mask"`` is 0 in the slots that hold no particle. None skips a column.
        unit: Of the momenta: ``"GeV"``, ``"MeV"`` (ATLAS) or ``"TeV"``. By default GeV, if that is plausible.
        axis: The dimension along which the columns lie; 1 for ``(jets, columns, particles)``.
        radius: Of the jets, which then carry it to :func:`probe`.
    """
    array = np.asarray(array)
    if array.ndim != 3 or array.shape[axis] != len(columns):
        raise IRCError(
            f"an array of shape {array.shape} does not have {len(columns)} columns along axis {axis}; set axis="
        )
    jets = records(np.moveaxis(array, axis, -1), columns, {"radius": float(radius)} if radius else {})
    return as_sample(jets, unit=unit).jets.to_awkward()


def records(slots: Array, columns: Sequence[str | None], traits: dict[str, Any]) -> ak.Array:
    """``jets * var * particle`` from ``(jets, particles, columns)``."""
    filled = slots[..., columns.index("mask")] != 0 if "mask" in columns else slots.any(axis=-1)
    particles = slots[filled].astype(slots.dtype.newbyteorder("="))
    values = {name: column for name, column in zip(columns, particles.T, strict=True) if name}
    rapidity = next((name for name in ("rapidity", "y") if name in values), None)
    if rapidity and "pt" in values and "eta" not in values:
        pt, y = values["pt"].astype(np.float64), values.pop(rapidity).astype(np.float64)
        mass = next((values[key] for key in MASS if key in values), 0)
        energy = next((values[key] for key in ENERGY if key in values), np.hypot(pt, mass) * np.cosh(y))
        values["eta"] = np.arcsinh(energy * np.tanh(y) / np.where(pt > 0, pt, 1))
    return ak.unflatten(ak.zip(values, parameters=traits), filled.sum(axis=1))
