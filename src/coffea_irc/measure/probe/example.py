"""The counter-example: the jet with the largest fault, on which each part of the emission is tried alone."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.derived import refreshed
from coffea_irc.core.jets import Array, Jets, offsets_of
from coffea_irc.core.randomness import uniform
from coffea_irc.core.sample import Sample
from coffea_irc.measure.probe.descent import Outcome
from coffea_irc.measure.probe.limits import Limit
from coffea_irc.measure.probe.scorer import Scorer, version
from coffea_irc.measure.result import plain
from coffea_irc.measure.twice import Table
from coffea_irc.radiation.vanishing import NESTED

ENOUGH = 0.02  # of the whole emission's change, for one part to stand for it
PLAINER = 0.3


def examine(scorer: Scorer, limit: Limit, evidence: Table, block: Sample) -> Table | None:
    """One row, whose ``record`` is JSON; None if no jet of the block has a fault."""
    size = np.where(evidence["outcome"] == Outcome.FAULT, evidence["size"], 0)
    if not size.any():
        return None
    # Equal changes, as of a multiplicity, are ordered at random, whatever the chunking.
    key = -size * (1 + 1e-6 * uniform(evidence["jet"], "example")[0][:, None])
    jet, member = np.unravel_index(key.argmin(), key.shape)
    whole, parts = (
        limit.emission(limit.depths[evidence["depth"][jet, member]].scale),
        np.arange(len(limit.emission.parts)),
    )
    one, before = scorer.emitter.take(np.array([jet])), scorer.before[jet, member]

    def scores(jets: Jets) -> Array:
        with np.errstate(all="ignore"):  # the depth may be a fragile one
            return scorer.tagger.score([jets], finite=False)[0, :, member]

    alone = replace(whole, only=parts).emit(one.take(0 * parts))
    changes = np.nan_to_num(scores(alone) - before, posinf=0, neginf=0)
    # A nested part is named only if no plain one shows the fault nearly as well.
    merit = abs(changes) * np.where(np.isin(whole.parts, NESTED), PLAINER, 1)
    best = int(merit.argmax()) if abs(changes).max() > ENOUGH * size[jet, member] else None
    after = whole.emit(one) if best is None else alone.take(np.array([best]))
    places = whole.places(one)
    record = {
        "file": block.file,
        "row": block.rows[jet],
        "jet_in_row": block.slots[jet],
        "particles": block.jets.counts[jet],
        "member": member,
        "scale": whole.scale,
        "before": before,
        "after": scores(after)[0] if best is None else before + changes[best],
        "change": size[jet, member],
        "part": best,
        "parts": {"kind": whole.parts, "change": changes} | {name: column[:, 0] for name, column in places.items()},
        "change_if_inherited": scores(whole.emit(replace(one, policy="inherit")))[0] - before
        if one.jets.fields
        else None,
        "jets": _written([version(one, None), after]),
    }
    return {"key": key[jet, member, None], "record": np.array([json.dumps(plain(record)).encode()])}


def _written(pair: list[Jets]) -> dict[str, Any]:
    """Both jets as the tagger got them. JSON keeps every bit of a float."""
    before, after = map(refreshed, pair)
    fields = {name: np.concatenate((values, after.fields[name])) for name, values in before.fields.items()}
    return {
        "counts": [len(before.pt), len(after.pt)],
        "p": np.concatenate((before.p, after.p), axis=1),
        "fields": {name: {"dtype": values.dtype.name, "values": values} for name, values in fields.items()},
        "traits": dict(before.traits),
    }


def jets_of(record: dict[str, Any]) -> ak.Array:
    """The jet before and after, from a record."""
    written = record["jets"]
    fields = {name: np.array(field["values"], field["dtype"]) for name, field in written["fields"].items()}
    return Jets(
        offsets_of(np.array(written["counts"])), np.array(written["p"]), fields, traits=written["traits"]
    ).to_awkward()
