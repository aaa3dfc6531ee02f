"""What a result records of its tagger, and whether two such records are of the same one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from coffea_irc.core.jets import Array, Jets
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.state import State

Identity = dict[str, Any]
PRIVATE = ("fingerprint", "state")  # of no use in a summary


def state_of(tagger: Tagger, others: Mapping[str, Callable[..., Any]]) -> dict[str, str]:
    """The digests of the tagger's code and values, and of those of the user's ``others``."""
    digests = State.of(tagger.code).digests
    for name, function in others.items():
        digests |= {f".{name}{path[1:]}": digest for path, digest in State.of([function]).digests.items()}
    return digests


def identity_of(
    tagger: Tagger, like: Jets, earlier: dict[str, str], others: Mapping[str, Callable[..., Any]] | None = None
) -> Identity:
    """A model is known by its digest. Users' code is known by its scores on fixed jets, and by its state.

    The fixed jets get the fields of ``like``. State that has changed since ``earlier``, before the tagger ran, is a
    counter or a cache and is left out.
    """
    scores = tagger.on_reference(like, 2) if tagger.code else None
    steady = {path: digest for path, digest in state_of(tagger, others or {}).items() if earlier.get(path) == digest}
    return {
        "name": tagger.name,
        "sha256": tagger.digest,
        "members": tagger.members or (1 if scores is None else scores.shape[2]),
        "signal_is_low": tagger.signal_is_low,
        "window": tagger.window and asdict(tagger.window),
        "classes": tagger.classes,
        "logits": tagger.logits,
        "output": tagger.output,
        "fingerprint": scores[0].ravel().tolist() if scores is not None and agree(*scores) else None,
        "state": steady | ({"options": tagger.options} if tagger.code else {}),
    }


def agree(a: Array, b: Array) -> bool:
    """Whether scores are the same. Those of float32 vary in their last digits with the machine and the batch."""
    tolerance = 1e-5 if np.array_equal(a, a.clip(-1e38, 1e38).astype(np.float32)) else 5e-7
    return a.shape == b.shape and np.allclose(a, b, rtol=0, atol=tolerance * abs(a).max(initial=0))


def difference(a: Identity, b: Identity) -> str | None:
    """What tells two taggers apart; None if they are one."""
    if a["sha256"] != b["sha256"] or (a["sha256"] is None and a["name"] != b["name"]):
        return "name or content"
    if a["signal_is_low"] != b["signal_is_low"]:
        return "signal_is_low"
    if changed := [path for path in a["state"] if b["state"].get(path, a["state"][path]) != a["state"][path]]:
        return ", ".join(dict.fromkeys(path.partition(".")[2] or "code" for path in changed))
    prints = a["fingerprint"], b["fingerprint"]
    same = prints[0] is prints[1] if None in prints else agree(*map(np.array, prints))
    return None if same else "scores"


def common(a: Identity, b: Identity) -> Identity:
    """The record of the sum of two results of one tagger."""
    return a | {"state": {path: digest for path, digest in a["state"].items() if path in b["state"]}}
