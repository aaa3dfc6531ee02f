"""Stored fields that follow from the momenta. They would go stale after an emission, and so hide it or fake it.

A field is known by its values, jet by jet: neither its name nor the other jets of a chunk say what it is.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from coffea_irc.core.features import KINEMATIC, fractions
from coffea_irc.core.jets import Array, Jets

TOLERANCE = 2e-5  # of a field that was computed and stored in float32
OTHER_AXIS, OTHER_TOTAL = 0.5, 0.25  # how far a stored jet may be from the sum of its particles
UNKNOWN = -1
MIN_PAIRS, MIN_CONCORDANCE = 50, 0.9


@dataclass(frozen=True, slots=True)
class Formula:
    """One meaning that a field may have.

    Attributes:
        slack: How far the field may be off, by the same amount for all particles of a jet.
        relative: Whether that amount is a factor rather than a shift.
        names: Where the formula gives only 0 or 1, as on a lone particle, the field must also have one of these names.
    """

    values: Callable[[Jets], Array]
    slack: float = 0.0
    relative: bool = False
    names: tuple[str, ...] = ()


FORMULAS = (
    Formula(KINEMATIC["mask"], names=("mask",)),
    *(Formula(KINEMATIC[name], relative=True) for name in ("pt", "energy")),
    *(Formula(KINEMATIC[name]) for name in ("px", "py", "pz", "eta", "abseta", "phi", "pt_log", "e_log")),
    Formula(fractions, OTHER_TOTAL, True, ("z", "zrel")),
    *(Formula(KINEMATIC[name], OTHER_TOTAL, True, (name,)) for name in ("ptrel", "erel")),
    Formula(lambda jets: np.log(fractions(jets)), OTHER_TOTAL, names=("logz",)),
    Formula(KINEMATIC["logptrel"], OTHER_TOTAL, names=("logptrel", "ptrel_log")),
    Formula(KINEMATIC["logerel"], OTHER_TOTAL, names=("logerel", "erel_log")),
    Formula(lambda jets: jets.position[0], OTHER_AXIS, names=("deta", "etarel")),
    Formula(lambda jets: jets.position[1], OTHER_AXIS, names=("dphi", "phirel")),
    Formula(lambda jets: -jets.position[0], OTHER_AXIS),
    Formula(lambda jets: -jets.position[1], OTHER_AXIS),
    Formula(KINEMATIC["deltaR"], names=("deltaR", "dR", "dr")),
)


def is_weight(field: str) -> bool:
    """Whether a field is a pileup weight. It scales its particle's momentum, so it stays with that momentum."""
    return _is_puppi(field) or "weight" in field.lower()


def _is_puppi(field: str) -> bool:
    """These rise with pT without being a function of it. Any other weight is examined like every field."""
    return "puppi" in field.lower() or field == "momentumWeight"


def recognise(jets: Jets, intrinsic: Collection[str] = ()) -> tuple[Jets, list[str]]:
    """Non-empty jets with the formulas of their fields, and the fields that follow the momenta by no known formula."""
    fields = {name: v for name, v in jets.fields.items() if name not in intrinsic and not _is_puppi(name)}
    if not fields or not len(jets):
        return jets, []
    candidates = {name: v for name, v in fields.items() if v.dtype.kind == "f" or name == "mask"}
    values = [formula.values(jets) for formula in FORMULAS] if candidates else []
    formulas = {}
    for name, stored in candidates.items():
        found = _match(jets, name, stored, values)
        if (found[0] != UNKNOWN).any():
            formulas[name] = found
    unsettled = {name: v for name, v in fields.items() if name not in formulas or UNKNOWN in formulas[name][0]}
    # A formula that fits only some jets is not the field's. Ones throughout a jet, the first formula, are no clue.
    partial = [name for name in unsettled if name in formulas and (formulas[name][0][jets.counts > 2] > 0).any()]
    gated = [name for name in unsettled if name in candidates and _is_gated(fields[name], values)]
    return replace(jets, formulas=formulas), sorted({*partial, *gated, *_following(jets, unsettled)})


def refreshed(jets: Jets) -> Jets:
    """The jets with their recognised fields computed from the present momenta."""
    if not jets.formulas:
        return jets
    fields = dict(jets.fields)
    for name, (index, offset) in jets.formulas.items():
        for i in np.unique(index[index != UNKNOWN]):
            values, off = FORMULAS[int(i)].values(jets), jets.spread(offset)
            values = values * (1 + off) if FORMULAS[int(i)].relative else values + off
            values = values if fields[name].dtype.kind == "f" else values.astype(fields[name].dtype)
            fields[name] = np.where(jets.spread(index == i), values, fields[name])
    return replace(jets, fields=fields)


def without(jets: Jets, names: Collection[str]) -> Jets:
    """The jets without these fields."""
    return replace(
        jets,
        fields={name: v for name, v in jets.fields.items() if name not in names},
        formulas={name: v for name, v in jets.formulas.items() if name not in names},
    )


def _match(jets: Jets, name: str, stored: Array, values: list[Array]) -> Array:
    """``(2, jets)``: the position of each jet's formula, and how far the field is off from it."""
    starts, ends = jets.offsets[:-1], jets.offsets[1:] - 1
    index, offset = np.full(len(jets), UNKNOWN), np.full(len(jets), np.inf)
    for i, (formula, value) in enumerate(zip(FORMULAS, values, strict=True)):

        def miss(at: Array | slice, formula: Formula = formula, value: Array = value) -> Array:
            return stored[at] / value[at] - 1 if formula.relative else stored[at] - value[at]

        off = miss(starts)
        allowed = TOLERANCE * (1 if formula.relative else 1 + np.maximum.reduceat(abs(value), starts))
        slack = formula.slack * ((jets.counts > 1) | (name in formula.names))
        with np.errstate(invalid="ignore"):  # a stored infinity matches nothing
            fits = (abs(off) <= allowed + slack) & (abs(miss(ends) - off) <= 2 * allowed)  # a quick look at both ends
            if not fits.any():
                continue
            fits &= np.maximum.reduceat(abs(miss(slice(None)) - jets.spread(off)), starts) <= 2 * allowed
        if name not in formula.names:
            fits &= np.maximum.reduceat(np.minimum(abs(value), abs(value - 1)), starts) > 100 * TOLERANCE
        off = np.where(abs(off) <= allowed, 0, off)
        better = fits & (abs(off) < abs(offset))
        index[better], offset[better] = i, off[better]
    return np.array([index, np.where(index == UNKNOWN, 0, offset)])


def _is_gated(stored: Array, values: list[Array]) -> bool:
    """Whether a field is a formula for some particles and 0 for the others, as the pT of the charged ones is."""
    some = np.flatnonzero((stored != 0) & (stored != 1))[:1000]
    return len(some) >= MIN_PAIRS / 2 and any(np.allclose(stored[some], v[some], 1e-4, TOLERANCE) for v in values)


def _following(jets: Jets, fields: dict[str, Array]) -> list[str]:
    """The fields that order a jet's particles as some kinematic quantity does, by Goodman and Kruskal's gamma.

    One that is the same throughout each jet is a property of the whole jet, such as its mass, and is counted too.
    """
    some = jets.take(np.arange(min(len(jets), int(np.searchsorted(jets.offsets, 3000)))))
    first, counts = some.spread(some.offsets[:-1]), some.spread(some.counts)
    one = np.arange(len(some.pt))
    other = first + (one - first + (counts + 1) // 2) % counts
    eta, phi = some.position
    quantities = [KINEMATIC[name](some) for name in ("pt", "energy", "px", "py", "pz", "abseta", "deta", "deltaR")]
    quantities += [eta, phi, abs(eta), abs(phi), some.pt * np.hypot(eta, phi)]
    quantities.append(np.hypot(eta - eta[first], phi - phi[first]))  # from the hardest
    orders = np.sign([quantity[one] - quantity[other] for quantity in quantities])
    found = []
    for name, values in fields.items():
        order = (values[one] > values[other]).astype(np.int64) - (values[one] < values[other])
        pairs = np.count_nonzero(order)
        follows = pairs >= MIN_PAIRS and abs((orders * order).sum(axis=1)).max() >= MIN_CONCORDANCE * pairs
        of_jet = np.array_equal(values[one], values[first]) and len(set(values[one[one != other]])) > 2
        if follows or of_jet:
            found.append(name)
    return found
