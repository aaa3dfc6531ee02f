"""Jets for stored scores, which need no particles: only the place of each jet in its event."""

from __future__ import annotations

from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.particles import column_of, lengths
from coffea_irc.core.provenance import digest_of
from coffea_irc.core.randomness import mix
from coffea_irc.core.sample import Sample, jet_name
from coffea_irc.measure import twice

NESTING = "give one score for each jet, nested like the jets"


def one_each(jets: Any, scores: Any) -> ak.Array:
    """The scores, without the axis of one member that a tagger's own have."""
    is_table = isinstance(scores, np.ndarray) and scores.ndim == 2 and particles_of(jets).ndim < 3
    scores = ak.Array(scores)
    if scores.fields or scores.ndim > 2 or (is_table and scores.type.content.size > 1):
        raise IRCError(f"the stored scores are {str(scores.type)[:80]}; {NESTING}")
    return scores[:, 0] if is_table else scores


def outline(jets: Any, scores: ak.Array, first_row: int) -> tuple[ak.Array, ak.Array]:
    """Empty jets in the scores' places, with any columns of a jet table; and the scores, with None for a missing jet.

    ``jets`` may be constituents, a jet table, a collection of whole jets, or None.
    """
    given, nested = particles_of(jets), scores.ndim == 2
    flat, per_event = (ak.flatten(scores), lengths(scores)) if nested else (scores, np.ones(len(scores), np.int64))
    if jets is not None:
        same_events = len(given) == len(scores) and (nested or given.ndim < 3)
        if not same_events or (nested and (given.ndim < 2 or not np.array_equal(lengths(given), per_event))):
            raise IRCError(f"the jets are {str(given.type)[:40]}... and the scores {str(scores.type)[:40]}; {NESTING}")
        given = ak.flatten(given) if nested else given
        flat = ak.mask(flat, ~ak.is_none(given)) if given.layout.is_option else flat
    not_a_number = np.isnan(column_of(flat, 0))
    if not_a_number.any() and given.ndim == 2:
        not_a_number &= lengths(given) > 0  # a tagger gives NaN for an empty jet
    if not_a_number.any():
        jet = int(not_a_number.argmax())
        row = int(np.searchsorted(np.cumsum(per_event), jet, side="right"))
        name = jet_name(first_row + row, jet - per_event[:row].sum(), nested)
        raise IRCError(f"{name} has NaN as its stored score; correct it or leave the jet out")
    empty = Jets(np.zeros(len(flat) + 1, np.int64), np.zeros((4, 0))).nest(ak.contents.EmptyArray())
    if nested:
        counts = getattr(scores.type.content, "size", 0) or per_event  # padded jets stay regular, as their columns are
        return ak.unflatten(empty, counts), ak.unflatten(flat, counts)
    is_table = jets is not None and "constituents" in ak.fields(jets)
    return ak.with_field(jets, empty, "constituents") if is_table else empty, flat


def particles_of(jets: Any) -> ak.Array:
    """Those of a jet table; anything else as it is."""
    array = ak.Array([] if jets is None else jets)
    return array["constituents"] if "constituents" in array.fields else array


def fair_sample(sample: Sample, scores: Array) -> twice.Table:
    """Without particles, a jet is known by its place in a chunk, and the chunk by the first of its numbers."""
    first = [column[: twice.SIZE].tobytes() for column in (sample.weights, *sample.extras.values())]
    keys = mix(np.uint64(int(digest_of(*first)[:15], 16)) + np.arange(min(len(sample), twice.SIZE), dtype=np.uint64))
    is_telling = len(np.unique(scores[: twice.SIZE])) >= 10
    return twice.of_keys(keys, sample, np.full(len(keys), is_telling))
