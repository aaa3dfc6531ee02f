"""ROOT files, TTree or RNTuple."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import IO, Any

import uproot

from coffea_irc.core.errors import IRCError
from coffea_irc.core.sample import Sample
from coffea_irc.formats.branches import flat_name
from coffea_irc.formats.events import sample_of
from coffea_irc.formats.request import Request, Source
from coffea_irc.formats.variations import CMS

USUAL_TREES = ("Events", "Delphes", "tree", "CollectionTree")
PLAIN = re.compile(r"\b(bool|char|double|float|std::u?int\d+_t)\b")


def entries(file: IO[bytes], source: Source, chunksize: int) -> int:
    """Entries of the tree."""
    with _open_tree(source) as tree:
        return tree.num_entries


def samples(file: IO[bytes], source: Source, request: Request, rows: range) -> Iterator[Sample]:
    """The jets of the given entries."""
    with _open_tree(source) as tree:
        keys = tree.keys() if isinstance(tree, uproot.TTree) else list(_leaves(tree))
        title = getattr(tree[CMS], "title", "") if request.variations and CMS in keys else ""

        def column(key: str, block: slice) -> Any:
            return tree[key].array(entry_start=block.start, entry_stop=block.stop)

        for block in request.blocks(rows, tree.num_entries):
            read = cache(partial(column, block=block))
            branches = {flat_name(key): partial(read, key) for key in keys}
            yield sample_of(branches, source, request, block.start, title=title)


@contextmanager
def _open_tree(source: Source) -> Iterator[Any]:
    """The tree that was asked for, a usual one, or the only one."""
    with uproot.open({source.path: None}, array_cache=None) as file:  # by name: uproot then reads ranges in parallel
        trees = list(dict.fromkeys(file.keys(filter_classname=["TTree", "ROOT::RNTuple"], cycle=False)))
        found = [source.tree] if source.tree else [tree for tree in USUAL_TREES if tree in trees][:1] or trees
        if len(found) != 1:
            raise IRCError(f"holds the trees {trees}, none of them {', '.join(USUAL_TREES)}; name one in a fileset")
        yield file[found[0]]


def _leaves(rntuple: Any) -> Iterator[str]:
    """Its columns, those inside zipped collections too. Its own ``keys()`` takes seconds on NanoAOD."""
    for field in rntuple.fields:
        # Asking each field for its own would take as long, and a list of plain numbers has none.
        inner = [] if PLAIN.search(field.typename) else field.keys(recursive=False)
        yield from [f"{field.name}.{key}" for key in inner] or [field.name]
