"""A fair sample of a result's jets, by which those that are in it twice are found."""

from __future__ import annotations

import zlib

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.core.randomness import identities, mix
from coffea_irc.core.sample import Sample

Table = dict[str, Array]
SIZE = 1000
# Real data sets have the odd event twice, and toy jets of one or two particles are alike by chance.
TOLERATED_SHARE, TOLERATED_JETS, FEWEST_PARTICLES = 0.01, 2, 3


def of_sample(sample: Sample) -> Table:
    """The jets with the smallest keys: the same ones for any chunking. Copies within one call are the user's wish."""
    keys = identities(sample.jets)
    if sample.labels is not None:
        keys = mix(keys ^ np.nan_to_num(sample.labels, nan=-1).view(np.uint64))
    return of_keys(keys, sample, sample.jets.counts >= FEWEST_PARTICLES)


def of_keys(keys: Array, sample: Sample, is_telling: Array) -> Table:
    """For the first jets of a sample. ``is_telling`` says which keys no other jet would have by chance."""
    keys, first, copies = (column[:SIZE] for column in np.unique(keys, return_index=True, return_counts=True))
    return {
        "key": keys,
        "copies": copies,
        "file": np.full(len(keys), zlib.crc32(sample.file.encode())),  # 0 for arrays
        "row": sample.rows[first],
        "unique": (copies == 1) & is_telling[first],
        "twice": np.zeros(len(keys), bool),
    }


def joined(a: Table, b: Table) -> Table:
    """The sample of two results together. Rows of one file may repeat each other; results and files may not."""
    _, i, j = np.intersect1d(a["key"], b["key"], return_indices=True)
    a = {name: column.copy() for name, column in a.items()}
    within_a_file = (a["file"][i] == b["file"][j]) & (a["file"][i] != 0) & (a["row"][i] != b["row"][j])
    a["unique"][i] &= b["unique"][j] & ~within_a_file
    a["twice"][i] |= b["twice"][j] | a["unique"][i]
    a["copies"][i] += b["copies"][j]
    both = {name: np.concatenate((a[name], np.delete(b[name], j))) for name in a}
    order = np.argsort(both["key"])[:SIZE]
    table = {name: column[order] for name, column in both.items()}
    if table["twice"].sum() > max(TOLERATED_JETS, TOLERATED_SHARE * len(order)):
        raise IRCError(
            f"about {table['twice'].mean():.0%} of the jets would count twice; "
            "is a file or a result there twice, or a converted copy beside its source?"
        )
    return table


def distinct(table: Table, selected: int) -> int:
    """How many different jets there are."""
    return round(selected * len(table["key"]) / table["copies"].sum())
