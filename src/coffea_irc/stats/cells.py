"""Scores of any size and spread in a bounded table that adds: exact while it fits, and in ever wider cells beyond.

A row holds the scores of one ``member`` and ``label`` from ``low`` to ``high``, with their ``weight`` and its
``variance``. A cell is a float's bit pattern less its last ``shift`` bits. That is the least shift with which the
table fits, so it depends on all the scores together and not on how they were chunked.
"""

from __future__ import annotations

import bisect

import numpy as np

from coffea_irc.core.jets import Array

ROWS_PER_MEMBER = 10_000
Cells = dict[str, Array]


def of_scores(scores: Array, labels: Array, weights: Array) -> Cells:
    """One row for each of ``(jets, members)``."""
    member, weight = np.arange(scores.shape[1], dtype=np.int16), weights[:, None]
    columns: Cells = {"member": member, "label": labels[:, None].astype(np.int8), "shift": np.zeros(1, np.int8)}
    columns |= {"low": scores, "high": scores, "weight": weight, "variance": weight**2}
    return {name: np.broadcast_to(column, scores.shape).ravel() for name, column in columns.items()}


def merged(table: Cells) -> Cells:
    """The table with one row for each cell."""
    order = np.lexsort((cell_of(table, 0), table["label"], table["member"]))
    table = {name: column[order] for name, column in table.items()}
    new_group = (np.diff(table["member"]) != 0) | (np.diff(table["label"]) != 0)
    keys = cell_of(table, 0)

    def starts(shift: int) -> Array:
        return np.flatnonzero(np.concatenate(([True], new_group | (np.diff(keys >> shift) != 0))))

    limit = ROWS_PER_MEMBER * (int(table["member"].max()) + 1)
    shift = bisect.bisect_left(range(63), True, int(table["shift"].max()), key=lambda s: len(starts(s)) <= limit)
    first = starts(shift)
    reducers = {"low": np.minimum, "high": np.maximum, "weight": np.add, "variance": np.add}
    table = {name: reducers[name].reduceat(v, first) if name in reducers else v[first] for name, v in table.items()}
    return table | {"shift": np.full(len(first), shift, np.int8)}


def cell_of(table: Cells, shift: int) -> Array:
    """An integer that rises with the score, and is as fine near 1, where probabilities crowd, as near 0."""
    score = table["low"] + (table["high"] - table["low"]) / 2
    size, half = abs(score), _bits(np.array(0.5))
    key = np.where(size < 0.5, _bits(size), 2 * half + np.sign(size - 1).astype(np.int64) * _bits(abs(size - 1)))
    return np.where(score < 0, -key, key) >> shift


def _bits(x: Array) -> Array:
    return x.view(np.int64) >> 2  # to leave room for three ranges in one integer
