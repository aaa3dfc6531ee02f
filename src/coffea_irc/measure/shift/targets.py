"""Thresholds at target efficiencies, which can be found only after all chunks are added.

Until then the sums are kept by score, in the cells of ``stats.cells``. A row is one cell of one bin and label. A
threshold lies between two cells, so whatever is quoted at it is exact.

``sums`` is ``(rows, slots, 3)``. The slots are the nominal weights and each of the others, by the nominal score; then
for each emission the nominal weights by the score after it, and by the lower of the two scores.
"""

from __future__ import annotations

import bisect
from collections.abc import Mapping, Sequence

import numpy as np
import scipy.sparse

from coffea_irc.core.jets import Array
from coffea_irc.measure.twice import Table
from coffea_irc.stats.cells import cell_of
from coffea_irc.stats.tags import SQUARE, WEIGHT, accumulate

SIZE, CELLS = 2_000_000, 2048  # cells widen until the table holds no more numbers than this, or no more cells
NOT_KEYS = ("low", "high", "shift", "sums")
NEVER_TAGGED = -1e300  # the score of a jet that an emission has emptied


def table_of(scores: Array, keys: Mapping[str, Array], weights: Sequence[Array]) -> Table:
    """For scores ``(1 + emissions, jets, members)`` that rise towards the signal, and each jet's bins and weights."""
    scores = np.where(np.isnan(scores), NEVER_TAGGED, scores)
    entries = {name: np.broadcast_to(column[:, None], scores.shape).ravel() for name, column in keys.items()}
    table, row = _grouped(
        entries | {"low": scores.ravel(), "high": scores.ravel()}, 0, len(weights) + 2 * len(scores) - 2
    )
    before, *after = row.reshape(len(scores), -1)
    nominal, *varied = (np.repeat(column, scores.shape[2]) for column in weights)
    slots = [(before, column) for column in (nominal, *varied)]
    for rows, moved in zip(after, scores[1:], strict=True):
        slots += [(rows, nominal), (np.where((moved < scores[0]).ravel(), rows, before), nominal)]
    sums = np.zeros((len(slots), len(table["low"]), 3))
    for slot, (rows, column) in zip(sums, slots, strict=True):
        accumulate(slot, rows, column, nominal)
    return table | {"sums": sums.swapaxes(0, 1) / scores.shape[2]}


def merged(table: Table) -> Table:
    """The table with one row for each cell."""
    found, row = _grouped(
        {name: table[name] for name in table.keys() - {"sums", "shift"}},
        int(table["shift"].max()),
        table["sums"].shape[1],
    )
    adding = scipy.sparse.csr_array((np.ones(len(row)), (row, np.arange(len(row)))))
    return found | {"sums": (adding @ table["sums"].reshape(len(row), -1)).reshape(-1, *table["sums"].shape[1:])}


def _grouped(entries: Table, least_shift: int, slots: int) -> tuple[Table, Array]:
    """The rows, in the narrowest cells that fit, and each entry's row."""
    names = sorted(name for name in entries if name not in NOT_KEYS)
    group = np.zeros(len(entries["low"]), np.int64)
    for name in names:
        values, index = np.unique(entries[name], return_inverse=True)
        group = group * len(values) + index
    cell = cell_of(entries, 0)
    order = np.lexsort((cell, group))
    new_group, ordered, rising = np.diff(group[order]) != 0, cell[order], np.sort(cell)

    def is_new(shift: int) -> Array:
        return np.concatenate(([True], new_group | (np.diff(ordered >> shift) != 0)))

    def fits(shift: int) -> bool:
        return bool(
            is_new(shift).sum() * (3 * slots + len(entries)) <= SIZE
            or np.count_nonzero(np.diff(rising >> shift)) < CELLS
        )

    shift = bisect.bisect_left(range(63), True, least_shift, key=fits)
    starts, row = np.flatnonzero(is_new(shift)), np.empty(len(order), np.int64)
    row[order] = np.cumsum(is_new(shift)) - 1
    table = {name: entries[name][order[starts]] for name in names}
    table["low"], table["high"] = (
        f.reduceat(entries[x][order], starts) for f, x in ((np.minimum, "low"), (np.maximum, "high"))
    )
    return table | {"shift": np.full(len(starts), shift, np.int8)}, row


def thresholds(table: Table, among: Array, targets: Sequence[float]) -> list[float]:
    """For each target, the one between two cells at which the rows ``among`` have the nearest efficiency.

    It lies midway between their nominal scores. Right beside one of them, any emission would flip that jet.
    """
    cells, cell = np.unique(-cell_of(table, int(table["shift"][0])), return_inverse=True)  # from the highest score
    low, high = np.full(len(cells), np.inf), np.full(len(cells), -np.inf)
    np.minimum.at(low, cell, table["low"])
    np.maximum.at(high, cell, table["high"])
    passing = np.cumsum(np.bincount(cell, table["sums"][:, 0, WEIGHT] * among))
    filled = np.flatnonzero(np.bincount(cell, table["sums"][:, 0, SQUARE] * among))
    below = np.append(high[1:], NEVER_TAGGED)
    below = np.where(below == NEVER_TAGGED, low - np.maximum(abs(low), 1) * 1e-6, below)
    middle = below + (low - below) / 2
    cuts = np.concatenate(([high[0]], np.where(middle < low, middle, below)))
    # Rounded, or the order in which chunks were added would choose between two that are equally near.
    misses = abs(np.concatenate(([0], passing / passing[-1])) - np.array(targets)[:, None]).round(10)

    def centred(first: int) -> float:
        """Among the cuts from ``first`` to the next filled cell, which all give the same efficiency."""
        if not 0 < first <= filled[-1]:
            return cuts[first]
        last = filled[np.searchsorted(filled, first)]
        centre, equal = high[last] + (low[first - 1] - high[last]) / 2, cuts[first : last + 1]
        is_free = centre < low[first - 1] and not ((low <= centre) & (centre < high)).any()
        return centre if is_free else equal[abs(equal - centre).argmin()]

    return [float(centred(first)) for first in misses.argmin(axis=1)]


def common_thresholds(tables: Sequence[Table], among: Array, targets: Sequence[float]) -> list[float]:
    """Those of the first table, but between the cells of them all."""
    joint = {name: np.concatenate([table[name] for table in tables]) for name in ("low", "high")}
    joint["sums"] = np.concatenate([table["sums"][:, :1] for table in tables])
    joint["shift"] = np.array([max(table["shift"][0] for table in tables)])
    return thresholds(joint, np.pad(among, (0, len(joint["low"]) - len(among))), targets)


def sums_above(table: Table, threshold: float, cell: Array, cells: int, weights: int) -> Array:
    """``(variations, cells, tagged before, tagged after, 3)``, for rows in these cells, with so many weights."""
    by_side = np.zeros((2, cells, *table["sums"].shape[1:]))
    np.add.at(by_side, (1 * (table["low"] > threshold), cell), table["sums"])
    failing, passing = by_side.swapaxes(1, 2)
    sums = np.zeros((weights + (len(passing) - weights) // 2, cells, 2, 2, 3))
    sums[:weights, :, 0, 0], sums[:weights, :, 1, 1] = failing[:weights], passing[:weights]
    after, both = passing[weights::2], passing[weights + 1 :: 2]
    lost, gained = passing[0] - both, after - both
    cases = np.stack((failing[0] - gained, gained, lost, both), axis=2)
    # Where no jet is left, a difference is rounding.
    cases *= (cases[..., SQUARE] > 1e-13 * (failing[0] + passing[0])[:, None, SQUARE])[..., None]
    sums[weights:] = cases.reshape(-1, cells, 2, 2, 3)
    return sums
