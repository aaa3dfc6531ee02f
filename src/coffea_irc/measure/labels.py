"""Which jets are signal and which background."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import hist
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.core.sample import Sample

NEITHER, BACKGROUND, SIGNAL = 0, 1, 2  # positions on the label axis
BY_LABEL = ("those that the labels give", "every other class against QCD")
ADVICE = "name the signal's classes with signal_jets=[...] (--signal-jets)"


def label_axis() -> hist.axis.Integer:
    """Neither, background, signal."""
    return hist.axis.Integer(-1, 2, name="label", label="Label (1 signal, 0 background, -1 none)", flow=False)


@dataclass(frozen=True, slots=True)
class Sorted:
    """Each jet's position on the label axis; the counts that :func:`positions` needs; the classes in words."""

    position: Array
    counts: dict[str, float]
    classes: str = ""


def sort_out(
    sample: Sample, signal: Sequence[str], background: Sequence[str], model: Mapping[str, list[str]] | None
) -> Sorted:
    """By the classes that the user has named; else, where jets have classes, by the model's; else by their labels."""
    if signal:
        if unknown := [name for name in (*signal, *background) if _members(sample, name) is None]:
            raise IRCError(f"the jets have no class {unknown[0]!r}; they have {_available(sample)}")
        return _by_class(sample, signal, background)
    if model and sample.classes:
        # A model's outputs are numbered in an order of its own, so only their names can be matched.
        signal, background = (
            [name for name in model[role] if not name.isdigit() and _members(sample, name) is not None]
            for role in ("signal", "background")
        )
        if signal and (background or not model["background"]):
            return _by_class(sample, signal, background)
        return Sorted(np.full(len(sample), NEITHER), {"unmatched classes": len(sample)})
    if sample.labels is None:
        return Sorted(np.full(len(sample), NEITHER), {"unlabelled": len(sample)})
    labels = sample.labels
    counts = {
        "unlabelled": np.isnan(labels).sum(),
        "labelled -1": (labels == -1).sum(),
        "labelled otherwise": (~np.isnan(labels) & ~np.isin(labels, (-1, 0, 1))).sum(),
    }
    position = np.select([labels == 1, labels == 0], [SIGNAL, BACKGROUND], NEITHER)
    return Sorted(position, counts, BY_LABEL[bool(sample.classes)])


def positions(counts: Mapping[str, float], filled: Array) -> tuple[dict[str, int], str]:
    """The classes of a whole result by their position on the label axis, and why there are none if so.

    It is settled only after all chunks are added, since one chunk may hold any few of the labels.
    """
    if counts.get("labelled otherwise"):
        return {}, f"The labels are not just 0 and 1, so {ADVICE}."
    if counts.get("unmatched classes"):
        return {}, f"The model's classes are not among those of the jets, so {ADVICE}."
    plus_or_minus = counts.get("labelled -1") and not counts.get("unlabelled") and not filled[BACKGROUND]
    found = {"background": NEITHER if plus_or_minus else BACKGROUND, "signal": SIGNAL}
    return {name: position for name, position in found.items() if filled[position]}, ""


def _by_class(sample: Sample, signal: Sequence[str], background: Sequence[str]) -> Sorted:
    def among(names: Sequence[str]) -> Array:
        return np.array([_members(sample, name) for name in names]).sum(axis=0) > 0

    labelled = np.ones(len(sample), bool) if sample.labels is None else ~np.isnan(sample.labels)
    position = np.select([among(signal), among(background) if background else labelled], [SIGNAL, BACKGROUND], NEITHER)
    names = (", ".join(name.removeprefix("label_") for name in group) for group in (signal, background))
    return Sorted(position, {}, f"{next(names)} against {next(names) or 'the rest'}")


def _members(sample: Sample, name: str) -> Array | None:
    """Whether each jet is of the class with this name, pattern or number; None if the jets cannot tell."""
    full = f"label_{name.removeprefix('label_')}"
    matching = [full] if full in sample.classes else [key for key in sample.classes if fnmatchcase(key, full)]
    if matching:
        return np.any([sample.classes[key] == 1 for key in matching], axis=0)
    numbers = sample.classes.get("jet_label", sample.labels)
    return numbers == int(name) if numbers is not None and name.removeprefix("-").isdigit() else None


def _available(sample: Sample) -> str:
    names = [name.removeprefix("label_") for name in sample.classes if name != "jet_label"]
    return ", ".join(names) or ("numbers only" if sample.classes or sample.labels is not None else "no labels")
