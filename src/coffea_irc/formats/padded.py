"""Zero-padded arrays, as most public data sets store jets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import IO, Any

import awkward as ak
import numpy as np

from coffea_irc.core.boundary import ENERGY, MASS, Sample, as_jets, as_sample
from coffea_irc.core.errors import IRCError

UNITS = {"MeV": 1e-3, "GeV": 1.0, "TeV": 1e3}
DIMENSIONFUL = {"px", "py", "pz", "pt", *ENERGY, *MASS}


def from_padded(array: Any, columns: Sequence[str | None], *, unit: str = "GeV", axis: int = -1) -> ak.Array:
    """Jets from a zero-padded ``(jets, particles, columns)`` array.

    Args:
        array: Three dimensions, jets first.
        columns: What each column is, such as ``("E", "px", "py", "pz")`` or ``("pt", "eta", "phi", "pdgId")``.
            ``"rapidity"`` may stand in for ``"eta"``. Without an energy or a mass, particles are massless.
            None skips a column.
        unit: Of the momenta: ``"GeV"``, ``"MeV"`` (ATLAS) or ``"TeV"``.
        axis: The dimension along which the columns lie; 1 for ``(jets, columns, particles)``.
    """
    return as_jets(_records(np.asarray(array), columns, unit, axis)).to_awkward()


def _records(array: Any, columns: Sequence[str | None], unit: str = "GeV", axis: int = -1) -> ak.Array:
    if unit not in UNITS:
        raise IRCError(f"unit must be one of {list(UNITS)}, not {unit!r}")
    if array.ndim != 3 or array.shape[axis] != len(columns):
        raise IRCError(
            f"an array of shape {array.shape} does not have {len(columns)} columns along axis {axis}; set axis="
        )
    slots = np.moveaxis(array, axis, -1)
    filled = slots.any(axis=-1)
    values = {name: column for name, column in zip(columns, slots[filled].T, strict=True) if name}
    values |= {name: values[name].astype(np.float64) * UNITS[unit] for name in DIMENSIONFUL & set(values)}
    if "pt" in values and "eta" not in values and (name := next((k for k in ("rapidity", "y") if k in values), None)):
        pt, y = values["pt"], values.pop(name).astype(np.float64)
        mass = next((values[key] for key in MASS if key in values), 0)
        energy = next((values[key] for key in ENERGY if key in values), np.hypot(pt, mass) * np.cosh(y))
        values["eta"] = np.arcsinh(energy * np.tanh(y) / np.where(pt > 0, pt, 1))
    return ak.unflatten(ak.zip(values), filled.sum(axis=1))


def top_reference(file: IO[bytes], size: int) -> Iterator[Sample]:
    """The top tagging reference set's HDF5: 200 x (E, px, py, pz), four truth columns, then the split and the label."""
    import h5py
    import hdf5plugin  # noqa: F401  (registers the blosc filter)

    with h5py.File(file) as store:
        table = store.get("table/table")
        if table is None or table.dtype.names != ("index", "values_block_0", "values_block_1"):
            raise IRCError(
                "this HDF5 file is not laid out as the top reference set; pass its arrays to irc.from_padded"
            )
        for start in range(0, max(len(table), 1), size):
            rows = table[start : start + size]
            jets = _records(rows["values_block_0"][:, :800].reshape(-1, 200, 4), ("E", "px", "py", "pz"))
            yield as_sample(jets, labels=rows["values_block_1"][:, 1].copy(), first_row=start)
