"""The path that every measurement takes: select jets, then score and fill block by block."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import hist
import numpy as np

from coffea_irc.core.boundary import Sample
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, mass_of, pt_of
from coffea_irc.core.provenance import versions
from coffea_irc.core.settings import Cuts, Range, checked_range
from coffea_irc.measure.result import Result, Table, normalised
from coffea_irc.taggers.base import Tagger

Hists = dict[str, hist.Hist]
LIBRARIES = ("awkward", "coffea", "fastjet", "hist", "numba", "numpy", "tensorflow")


def member_axis(members: int) -> hist.axis.Integer:
    """One bin for each network of an ensemble."""
    return hist.axis.Integer(0, members, name="member", label="Ensemble member", flow=False)


def label_axis() -> hist.axis.Integer:
    """Unlabelled jets, background, signal."""
    return hist.axis.Integer(-1, 2, name="label", label="Label (1 signal, 0 background, -1 none)", flow=False)


def flag_axis(name: str, label: str) -> hist.axis.Integer:
    """No and yes."""
    return hist.axis.Integer(0, 2, name=name, label=label, flow=False)


def names_axis(name: str, label: str, names: Any) -> hist.axis.StrCategory:
    """A fixed list of names."""
    return hist.axis.StrCategory(list(names), name=name, label=label, overflow=False)


def fill(h: hist.Hist, *indices: Any, weight: Any = None) -> None:
    """Fill by bin index, flow bins counted, broadcasting. ``Hist.fill`` would search the same axes again for each."""
    view = h.view(flow=True)
    cells = sum(index * stride for index, stride in zip(indices, np.array(view.strides) // view.itemsize, strict=True))
    cells, weights = (a.ravel() for a in np.broadcast_arrays(cells, 1.0 if weight is None else weight))
    storage = view.ravel(order="K")
    if weight is None:
        np.add.at(storage, cells, 1.0)
    else:
        np.add.at(storage["value"], cells, weights)
        np.add.at(storage["variance"], cells, weights**2)


def bin_of(axis: Any, values: Array, *, closed: bool = False) -> Array:
    """Index for :func:`fill` on an axis with both flow bins. ``closed`` puts the top edge itself in the last bin."""
    edges = axis.edges
    index = np.searchsorted(edges, values, side="right")
    return index - (values == edges[-1]) if closed else index


@dataclass(frozen=True, kw_only=True)
class Measurement(ABC):
    """Settings, and what is done with them."""

    result: ClassVar[type[Result]]
    block: ClassVar[int]  # jets scored at a time, which bounds the memory
    advice: ClassVar[str] = "Check the collection (--jets) and the window (--pt, --mass)."  # when no jet is selected
    needs: ClassVar[tuple[str, ...]] = ()  # the particles' other fields that it reads

    cuts: Cuts | None = None
    score_range: Range | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.cuts, Cuts | None):
            raise IRCError(f"cuts must be irc.Cuts(pt=(low, high), mass=(low, high)) or None, not {self.cuts!r}")
        if self.score_range is not None and not np.isfinite(checked_range("score_range", self.score_range)).all():
            raise IRCError(f"score_range must be finite, not {self.score_range}")

    def columns(self, tagger: Tagger) -> tuple[str, ...] | None:
        """The particles' other fields that must be read; None is all."""
        return None if tagger.fields is None else (*self.needs, *tagger.fields)

    def resolved(self, tagger: Tagger) -> Self:
        """The settings, with the tagger's own values for those left open."""
        return replace(self, score_range=self.score_range or tagger.score_range)

    def settings(self, tagger: Tagger) -> dict[str, Any]:
        """What a result records."""
        return normalised(asdict(self.resolved(tagger)))

    def __call__(self, sample: Sample, tagger: Tagger, source: str = "") -> Result:
        """Measure ``tagger`` on the jets of ``sample``, which come from the file ``source``."""
        resolved = self.resolved(tagger)
        cutflow = {"events": sample.events, "jets": len(sample.jets)}
        like = sample.jets
        sample = resolved.select(keep(sample, sample.jets.counts > 0, cutflow, "empty"), cutflow)
        cutflow["selected"] = len(sample.jets)
        if tagger.window:
            cutflow["selected_outside_training_window"] = int((~in_window(sample.jets, tagger.window)).sum())

        hists: Hists = {}
        tables: dict[str, Table] = {}
        for start in range(0, len(sample.jets), self.block):
            block = sample.take(np.arange(start, min(start + self.block, len(sample.jets))))
            for name, table in resolved.fill(block, tagger, hists, source).items():
                tables[name] = self.result.joined(name, [tables[name], table] if name in tables else [table])

        # After the real jets, so that a faulty tagger's error names one of them.
        identity = tagger.identity(sample.jets if len(sample.jets) else like)
        hists = hists or resolved.histograms(identity["members"])
        identity["members"] = next(len(h.axes["member"]) for h in hists.values() if "member" in h.axes.name)
        identity |= {"signal_is_low": tagger.signal_is_low, "window": tagger.window and asdict(tagger.window)}
        provenance = {
            "versions": sorted(f"{name} {version}" for name, version in versions(*LIBRARIES).items()),
            "devices": [tagger.device] if len(sample.jets) else [],
            "files": [source] if source else [],
            "skipped": [],
        }
        return self.result(normalised(identity), self.settings(tagger), cutflow, hists, tables, provenance)

    def select(self, sample: Sample, cutflow: dict[str, int]) -> Sample:
        """Apply the cuts to non-empty jets, and count those that fail."""
        return keep(sample, in_window(sample.jets, self.cuts), cutflow, "outside_window")

    @abstractmethod
    def histograms(self, members: int) -> Hists:
        """Empty ones, whose axes never depend on the data."""

    @abstractmethod
    def fill(self, block: Sample, tagger: Tagger, hists: Hists, source: str) -> dict[str, Table]:
        """Score one block and add it to ``hists``, which starts out empty. Returns the block's tables."""


def in_window(jets: Jets, cuts: Cuts | None, *, scalar_pt: bool = False) -> Array:
    """Whether each jet passes. The paper's pT of a parton jet is the scalar sum."""
    if cuts is None:
        return np.ones(len(jets), bool)
    return cuts.accepts(jets.sum(jets.pt) if scalar_pt else pt_of(jets.total), mass_of(jets.total))


def keep(sample: Sample, passed: Array, cutflow: dict[str, int], reason: str) -> Sample:
    """The jets that passed; the others are counted under ``reason``."""
    cutflow[reason] = int((~passed).sum())
    return sample.take(np.flatnonzero(passed)) if cutflow[reason] else sample


def labels_of(sample: Sample) -> Array:
    """Index on the label axis."""
    return np.zeros(len(sample.jets), np.int64) if sample.labels is None else sample.labels + 1
