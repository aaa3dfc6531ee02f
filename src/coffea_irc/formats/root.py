"""ROOT files, TTree or RNTuple."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import uproot

from coffea_irc.core.boundary import Sample, as_sample
from coffea_irc.core.errors import IRCError
from coffea_irc.formats.branches import flat_name
from coffea_irc.formats.events import event_weights, find_jets, has_jet_rows

USUAL_TREES = ("Events", "Delphes", "tree")


@contextmanager
def open_tree(path: str, name: str | None) -> Iterator[tuple[str, Any]]:
    """The name and the tree itself: the one asked for, a usual one, or the only one."""
    with uproot.open({path: None}, array_cache=None) as file:
        trees = list(dict.fromkeys(file.keys(filter_classname=["TTree", "ROOT::RNTuple"], cycle=False)))
        found = [name] if name else [tree for tree in USUAL_TREES if tree in trees][:1] or trees
        if len(found) != 1:
            raise IRCError(f"holds the trees {trees}, none of them {', '.join(USUAL_TREES)}; name one in a fileset")
        yield found[0], file[found[0]]


def samples(
    path: str,
    name: str | None,
    rows: range,
    size: int,
    collection: str | None,
    fields: Collection[str] | None,
    keep_zeros: bool,
) -> Iterator[Sample]:
    """The jets of ``size`` entries at a time. An empty tree gives one empty sample."""
    with open_tree(path, name) as (_, tree):
        # An RNTuple's keys() takes seconds on NanoAOD.
        keys = tree.keys() if isinstance(tree, uproot.TTree) else [field.name for field in tree.fields]
        stop = min(rows.stop, tree.num_entries)

        def column(key: str, start: int) -> Any:
            return tree[key].array(entry_start=start, entry_stop=min(start + size, stop))

        for start in range(rows.start, max(stop, 1), size):
            branches = {flat_name(key): partial(column, key, start) for key in keys}
            jets = find_jets(branches, collection, fields, maskable=False)
            yield as_sample(
                jets,
                weights=event_weights(branches),
                first_row=start,
                keep_zeros=keep_zeros and not has_jet_rows(branches),
            )
