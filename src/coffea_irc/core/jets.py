"""Jets as flat float64 columns: the form in which all the physics is done."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import awkward as ak
import numba
import numpy as np
from numpy.typing import NDArray
from vector.backends.awkward import behavior

from coffea_irc.core.vertices import FIELD as VERTICES

Array = NDArray[Any]
GLUONS = (21, 9)  # the PDG numbering allows both
COMPONENTS = ("px", "py", "pz", "E")
# What a source tells of its jets. These are parameters of the awkward records, so that they survive any slicing.
TRAITS = ("radius", "collection", "unit")


def offsets_of(counts: Array) -> Array:
    """Where each list starts in a flat column, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(counts, dtype=np.int64)))


def ranges(starts: Array, counts: Array) -> Array:
    """The indices ``start, start + 1, ...`` of each list, end to end."""
    offsets = offsets_of(counts)
    return np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])


def pt_of(p: Array) -> Array:
    """Transverse momentum of ``(px, py, ...)`` rows."""
    return np.sqrt(p[0] ** 2 + p[1] ** 2)


def eta_of(p: Array) -> Array:
    """Pseudorapidity; 0 for the sum of particles that balance each other exactly."""
    pt = pt_of(p)
    return np.arcsinh(np.divide(p[2], pt, out=np.zeros_like(pt), where=pt > 0))


def delta_phi(p: Array, axis: Array) -> Array:
    """Azimuth of ``p`` relative to ``axis``, in (-pi, pi]."""
    return np.arctan2(axis[0] * p[1] - axis[1] * p[0], axis[0] * p[0] + axis[1] * p[1])


def delta_r(a: Array, b: Array) -> Array:
    """The distance in eta and phi."""
    return np.hypot(eta_of(a) - eta_of(b), delta_phi(a, b))


def moved(p: Array, d_eta: Array, d_phi: Array) -> Array:
    """``p`` shifted in eta and phi at fixed pT and mass; bit for bit the same when the shift is zero."""
    pz = p[2] * np.cosh(d_eta) + np.sqrt(pt_of(p) ** 2 + p[2] ** 2) * np.sinh(d_eta)
    cos, sin = np.cos(d_phi), np.sin(d_phi)
    energy = np.sqrt(np.maximum(p[3] ** 2 + (pz - p[2]) * (pz + p[2]), 0))
    return np.array([p[0] * cos - p[1] * sin, p[0] * sin + p[1] * cos, pz, energy])


def mass_of(p: Array) -> Array:
    """Invariant mass; 0 where rounding has left E below p."""
    return np.sqrt(np.maximum(p[3] ** 2 - p[0] ** 2 - p[1] ** 2 - p[2] ** 2, 0))


def from_polar(pt: Array, eta: Array, phi: Array, mass: Array | float = 0.0) -> Array:
    """``(px, py, pz, E)`` rows. The sign of a stored mass is rounding noise and is ignored."""
    pz = pt * np.sinh(eta)
    return np.array([pt * np.cos(phi), pt * np.sin(phi), pz, np.sqrt(pt**2 + pz**2 + np.square(mass))])


@dataclass(frozen=True)
class Jets:
    """Clean jets, their particles ordered by falling pT.

    Attributes:
        offsets: Jet ``i`` owns the particles ``offsets[i]:offsets[i + 1]``.
        p: ``(4, particles)``: px, py, pz, E in GeV.
        fields: Other columns, one value per particle.
        inputs: Arrays with one row per jet, which emissions leave alone.
        traits: Those of ``TRAITS`` that are known.
        formulas: For fields that follow from the momenta, a column per jet that says how; see ``derived``.
        vertices: Each jet's secondary vertices, where its source has them; see ``vertices``.
    """

    offsets: Array
    p: Array
    fields: Mapping[str, Array] = field(default_factory=dict)
    inputs: Mapping[str, ak.Array] = field(default_factory=dict)
    traits: Mapping[str, Any] = field(default_factory=dict)
    formulas: Mapping[str, Array] = field(default_factory=dict)
    vertices: ak.Array | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @staticmethod
    def none() -> Jets:
        """No jets."""
        return Jets(np.zeros(1, np.int64), np.zeros((4, 0)))

    @cached_property
    def counts(self) -> Array:
        """Particles per jet."""
        return np.diff(self.offsets)

    @cached_property
    def pt(self) -> Array:
        """Each particle's pT."""
        return pt_of(self.p)

    @cached_property
    def scalar_pt(self) -> Array:
        """The sum of each jet's particle pT, which momentum fractions refer to."""
        return self.sum(self.pt)

    @cached_property
    def total(self) -> Array:
        """``(4, jets)``: the sum of each jet's particles."""
        return np.array([self.sum(component) for component in self.p])

    @cached_property
    def position(self) -> tuple[Array, Array]:
        """Each particle's eta and phi relative to its jet's axis."""
        return eta_of(self.p) - self.spread(eta_of(self.total)), delta_phi(self.p, self.spread(self.total[:2]))

    def sum(self, values: Array) -> Array:
        """Per-jet sum of a per-particle column."""
        sums = np.zeros(len(self))
        filled = self.counts > 0
        sums[filled] = np.add.reduceat(values, self.offsets[:-1][filled], dtype=np.float64)
        return sums

    def spread(self, values: Array) -> Array:
        """A per-jet column, repeated for each particle."""
        return np.repeat(values, self.counts, axis=-1)

    def take(self, rows: Array) -> Jets:
        """The jets at the given row numbers."""
        counts = self.counts[rows]
        return replace(
            self._gather(offsets_of(counts), ranges(self.offsets[rows], counts)),
            inputs={name: values[rows] for name, values in self.inputs.items()},
            formulas={name: values[:, rows] for name, values in self.formulas.items()},
            vertices=None if self.vertices is None else self.vertices[rows],
        )

    def spaced(self, filled: Array) -> Jets:
        """These jets in the rows where ``filled`` is set, and empty ones in the others."""
        counts = np.zeros(len(filled), np.int64)
        counts[filled] = self.counts
        # An empty jet shows no vertices, so any will do for it.
        vertices = None if self.vertices is None or not len(self) else self.vertices[np.cumsum(filled) - 1]
        return Jets(offsets_of(counts), self.p, self.fields, traits=self.traits, vertices=vertices)

    def blocks(self, size: int) -> Iterator[Jets]:
        """The jets, at most ``size`` at a time."""
        for start in range(0, len(self), size):
            yield self if len(self) <= size else self.take(np.arange(start, min(start + size, len(self))))

    def sorted(self) -> Jets:
        """The same jets with their particles by falling pT."""
        return self._gather(self.offsets, _by_falling_pt(self.offsets, self.pt, np.arange(len(self.pt))))

    def edited(self, p: Array, fields: Mapping[str, Array], remove: Array | None = None) -> Jets:
        """Add ``k`` particles to every jet, and take others out.

        Args:
            p: ``(4, jets, k)``, the new momenta; zeros add nothing.
            fields: ``(jets, k)`` values for each field.
            remove: Particle indices.
        """
        pool = replace(
            self,
            p=np.concatenate((self.p, p.reshape(4, -1)), axis=1),
            fields={name: np.concatenate((values, fields[name].ravel())) for name, values in self.fields.items()},
        )
        pt = np.concatenate((self.pt, pt_of(p).ravel()))
        keep = pt > 0
        if remove is not None:
            keep[remove] = False
        offsets, index = np.zeros(len(self) + 1, np.int64), np.empty(len(keep), np.int64)
        index = index[: _regroup(self.offsets, keep, p.shape[2], offsets, index)]
        return pool._gather(offsets, _by_falling_pt(offsets, pt, index))

    def _gather(self, offsets: Array, index: Array) -> Jets:
        fields = {name: values[index] for name, values in self.fields.items()}
        return replace(self, offsets=offsets, p=self.p.take(index, axis=1), fields=fields)

    def copy(self) -> Jets:
        """The same jets in arrays of their own, which a user's function may write to."""
        return replace(self, p=self.p.copy(), fields={name: values.copy() for name, values in self.fields.items()})

    def nest(self, content: Array | ak.contents.Content) -> ak.Array:
        """A per-particle column as ``jets * var``."""
        return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(self.offsets), ak.to_layout(content)))

    def to_awkward(self) -> ak.Array:
        """``jets * var * Momentum4D``."""
        columns = dict(zip(COMPONENTS, self.p, strict=True)) | dict(self.fields)
        contents = {name: ak.contents.NumpyArray(column) for name, column in columns.items()}
        if self.vertices is not None:
            contents[VERTICES] = self.vertices[self.spread(np.arange(len(self)))].layout
        parameters = {"__record__": "Momentum4D", **self.traits}
        records = ak.contents.RecordArray(list(contents.values()), list(contents), parameters=parameters)
        return ak.Array(self.nest(records), behavior=behavior)


@numba.njit(cache=True)
def _regroup(offsets: Array, keep: Array, added: int, starts: Array, index: Array) -> int:
    """List and count each jet's kept particles, then its new ones, which are numbered after all the old."""
    n = 0
    for jet in range(len(offsets) - 1):
        for i in range(offsets[jet], offsets[jet + 1]):
            index[n] = i
            n += keep[i]
        for i in range(offsets[-1] + jet * added, offsets[-1] + (jet + 1) * added):
            index[n] = i
            n += keep[i]
        starts[jet + 1] = n
    return n


@numba.njit(cache=True)
def _by_falling_pt(offsets: Array, pt: Array, index: Array) -> Array:
    """Insertion sort, in place: stable, and linear on jets that an emission has barely disordered."""
    for jet in range(len(offsets) - 1):
        for i in range(offsets[jet] + 1, offsets[jet + 1]):
            moving, slot = index[i], i
            while slot > offsets[jet] and pt[index[slot - 1]] < pt[moving]:
                index[slot] = index[slot - 1]
                slot -= 1
            index[slot] = moving
    return index
