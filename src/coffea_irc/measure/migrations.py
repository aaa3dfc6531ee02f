"""From each released format of results to the next. Files and pickles both come through here.

A step spells out the values of its own day, and takes none from code that may change.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError

VERSION = 2
State = dict[str, Any]


def upgraded(state: State) -> State:
    """A result's parts, in the present format."""
    if state["version"] > VERSION:
        raise IRCError(f"this result has format {state['version']}, newer than {VERSION}; upgrade coffea-irc")
    for step in STEPS[state["version"] - 1 :]:
        state = step(state)
    return state


def _from_1(state: State) -> State:
    kind, settings, tables, counts = state["kind"], state["settings"], dict(state["tables"]), {}
    classes: State = {"signal_jets": [], "background_jets": []}
    added: State = {
        "study": {"intrinsic": [], "factors": [1.0, 0.1, 0.01, 0.001, 0.0001, 1e-05, 1e-06]},
        "probe": classes | {"intrinsic": [], "verdict_only": False, "both_limits": False, "share": 1.0},
        "tag": classes,
    }
    if kind == "probe":
        counts["weight"] = state["cutflow"]["selected"]  # its mean changes were unweighted
    if kind == "tag" and state["cutflow"]["selected"]:
        tables["cells"] = _cells(state["hists"]["fine_score"])
    by_label = state["hists"].get({"tag": "jets", "probe": "tags"}.get(kind, ""))
    labelled = ["those that the labels give"] * bool(
        by_label is not None and by_label.project("label").values()[1:].any()
    )
    return state | {
        "tagger": state["tagger"] | {"classes": None, "state": {}},
        "settings": settings | added[kind],
        "tables": tables,
        "provenance": state["provenance"] | {"datasets": [], "collections": [], "classes": labelled, "defaults": []},
        "counts": counts,
    }


def _cells(fine: Any) -> State:
    """The filled bins of a fine histogram of scores as rows. Those beyond its range become a bin at either end."""
    edges = fine.axes["score"].edges
    edges = np.concatenate(([2 * edges[0] - edges[-1]], edges, [2 * edges[-1] - edges[0]]))
    weights, squares = fine.values(flow=True), fine.variances(flow=True)
    member, label, cell = filled = np.nonzero(squares)
    return {
        "member": member.astype(np.int16),
        "label": label.astype(np.int8),
        "low": edges[cell],
        "high": edges[cell + 1],
        "weight": weights[filled],
        "variance": squares[filled],
        "shift": np.zeros(len(cell), np.int8),
    }


STEPS = (_from_1,)
