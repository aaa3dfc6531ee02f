"""The path that every measurement takes: select jets, then score and fill block by block."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from coffea_irc.core.boundary import as_sample
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, mass_of, pt_of
from coffea_irc.core.provenance import versions
from coffea_irc.core.sample import STORED, Sample
from coffea_irc.core.settings import Cuts, Range, checked_range
from coffea_irc.formats.request import Request
from coffea_irc.measure import closure, labels, twice
from coffea_irc.measure.histograms import Hists
from coffea_irc.measure.result import Result, normalised, plain
from coffea_irc.measure.twice import Table
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.identity import identity_of, state_of

LIBRARIES = ("awkward", "coffea", "fastjet", "hist", "numba", "numpy", "tensorflow")


class Task(NamedTuple):
    """What gives one result."""

    measurement: Measurement
    tagger: Tagger


Tasks = Mapping[str, Sequence[Task]]  # for each dataset
Run = Callable[[Tasks], dict[str, list[Result]]]  # one pass over the jets


class Programme(Protocol):
    """A measurement, or several of which the later ones depend on what the earlier find."""

    @property
    def widest(self) -> Measurement:
        """The one that reads all that any needs of a file."""

    def conduct(self, run: Run, taggers: Sequence[Tagger], datasets: Sequence[str]) -> dict[str, list[Result]]:
        """Each dataset's results."""


@dataclass
class Tally:
    """A result while it is being filled."""

    measurement: Measurement
    hists: Hists = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    classes: set[str] = field(default_factory=set)

    def histograms(self, members: int) -> Hists:
        """Made at the first block, whose scores show how many members there are."""
        if not self.hists:
            self.hists = self.measurement.histograms(members)
        return self.hists

    def compare(self, block: Sample, scores: Array, tagger: Tagger) -> None:
        """Hold a block's scores against the stored ones, if it has any."""
        if STORED in block.extras:
            self.counts.update(closure.compared(scores, block.extras[STORED]))
            closure.refuse_poor(self.counts, tagger.name)

    def add(self, name: str, table: Table) -> None:
        """Add a block's rows to a table."""
        kind = self.measurement.result
        self.tables = kind.joined(self.tables, {name: kind.bounded(name, table)})


@dataclass(frozen=True, kw_only=True)
class Measurement(ABC):
    """Settings, and what is done with them."""

    result: ClassVar[type[Result]]
    block: ClassVar[int]  # jets scored at a time, which bounds the memory
    evaluations: ClassVar[int] = 1  # of each jet, roughly
    advice: ClassVar[str] = "Check the collection (--jets) and the window (--pt, --mass)."  # when no jet is selected
    needs: ClassVar[tuple[str, ...]] = ()  # the particles' other fields that it reads
    defaults: ClassVar[dict[str, Any]] = {}  # for settings left at None; a result records that they were

    cuts: Cuts | None = None
    score_range: Range | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.cuts, Cuts | None):
            raise IRCError(f"cuts must be irc.Cuts(pt=(low, high), mass=(low, high)) or None, not {self.cuts!r}")
        if self.score_range is not None and not np.isfinite(checked_range("score_range", self.score_range)).all():
            raise IRCError(f"score_range must be finite, not {self.score_range}")

    def _as_names(self, setting: str) -> None:
        """Let a setting be one name or number, or several."""
        given = getattr(self, setting)
        object.__setattr__(self, setting, tuple(sorted(map(str, [given] if isinstance(given, str | int) else given))))

    @property
    def widest(self) -> Measurement:
        """As a :class:`Programme`."""
        return self

    def conduct(self, run: Run, taggers: Sequence[Tagger], datasets: Sequence[str]) -> dict[str, list[Result]]:
        """One result for each tagger."""
        return run({name: [Task(self, tagger) for tagger in taggers] for name in datasets})

    def request(self, request: Request, *taggers: Tagger) -> Request:
        """With what it needs of a file."""
        return request

    def sample(self, tagger: Tagger, jets: Any, **given: Any) -> Sample:
        """A user's arrays through the boundary."""
        return as_sample(jets, columns=self.columns(tagger), **given)

    @property
    def code(self) -> Mapping[str, Callable[..., Any]]:
        """The user's own functions among the settings, by what messages call them."""
        return {}

    def described(self) -> dict[str, Any]:
        """The settings, as a result records them."""
        return asdict(self)

    @property
    def stops_early(self) -> bool:
        """Whether :meth:`settled` can ever be true."""
        return False

    def settled(self, tables: dict[str, Table]) -> bool:
        """Whether the tables so far make further jets needless."""
        return False

    def columns(self, tagger: Tagger) -> tuple[str, ...] | None:
        """The particles' other fields that must be read; None is all."""
        return None if tagger.columns is None else (*self.needs, *tagger.columns)

    def resolved(self, tagger: Tagger, jets: Jets) -> Self:
        """The settings, with values from the tagger, the jets or the defaults for those left open."""
        defaults = {name: value for name, value in self.defaults.items() if getattr(self, name) is None}
        return replace(self, score_range=self.score_range or tagger.score_range, **defaults)

    def __call__(self, sample: Sample, tagger: Tagger, dataset: str | None = None) -> Result:
        """Measure ``tagger`` on the jets of ``sample``."""
        resolved, state, given = self.resolved(tagger, sample.jets), state_of(tagger, self.code), sample.jets
        cutflow = {"events": sample.events, "jets": len(sample)}
        summed = {"sum_of_weights": sample.sum_of_weights, "events summed": sample.events}
        sample = keep(sample, resolved.present(sample, tagger), cutflow, "empty")
        tagger.check(sample.jets)
        sample = resolved.select(sample, tagger, cutflow)
        tally, done = Tally(resolved), 0
        tally.counts.update(summed if np.isfinite(summed["sum_of_weights"]) else {})
        for block in resolved.blocks(sample):
            resolved.fill(block, tagger, tally)
            done += len(block)
            if resolved.settled(tally.tables):
                break
        if self.stops_early:
            sample = keep(sample, np.arange(len(sample)) < done, cutflow, "not_needed")
        cutflow["selected"] = done
        if tagger.window:
            cutflow["selected_outside_training_window"] = int((~self.inside(sample.jets, tagger.window)).sum())
        if done:
            tally.tables["jets"] = resolved.fair_sample(sample)

        # After the real jets, so that a faulty tagger's error names one of them.
        identity = identity_of(tagger, sample.jets if done else given, state if done else {}, self.code)
        hists = tally.histograms(identity["members"])
        members = (len(h.axes["member"]) for h in hists.values() if "member" in h.axes.name)
        identity["members"] = next(members, identity["members"])
        provenance = {
            "datasets": [dataset] if dataset else [],
            "collections": [given.traits["collection"]] if "collection" in given.traits else [],
            "classes": sorted(tally.classes),
            "defaults": [name for name in self.defaults if getattr(self, name) is None],
            "versions": sorted(f"{name} {version}" for name, version in versions(*LIBRARIES).items()),
            "devices": [tagger.device] if done else [],
            "files": [sample.file] if sample.file else [],
            "skipped": [],
        }
        settings, counts = normalised(resolved.described()), plain(dict(tally.counts))
        return self.result(normalised(identity), settings, cutflow, hists, tally.tables, provenance, counts)

    def present(self, sample: Sample, tagger: Tagger) -> Array:
        """Whether there is anything to score of each jet."""
        return sample.jets.counts > 0

    def fair_sample(self, sample: Sample) -> Table:
        """Of the selected jets, by which a result knows them."""
        return twice.of_sample(sample)

    def inside(self, jets: Jets, window: Cuts | None) -> Array:
        """Whether each jet is in the window."""
        return np.ones(len(jets), bool) if window is None else window.accepts(pt_of(jets.total), mass_of(jets.total))

    def select(self, sample: Sample, tagger: Tagger, cutflow: dict[str, int]) -> Sample:
        """Apply the cuts to non-empty jets, and count those that fail."""
        return keep(sample, self.inside(sample.jets, self.cuts), cutflow, "outside_window")

    def blocks(self, sample: Sample) -> Iterator[Sample]:
        """The selected jets, as they are to be scored."""
        return sample.blocks(self.block)

    @abstractmethod
    def histograms(self, members: int) -> Hists:
        """Empty ones, whose axes never depend on the data."""

    @abstractmethod
    def fill(self, block: Sample, tagger: Tagger, tally: Tally) -> None:
        """Score one block and add it to the tally."""


@dataclass(frozen=True, kw_only=True)
class ByClass(Measurement):
    """A measurement that tells signal from background."""

    signal_jets: Sequence[str] = ()
    background_jets: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._as_names("signal_jets")
        self._as_names("background_jets")
        if (self.background_jets and not self.signal_jets) or set(self.signal_jets) & set(self.background_jets):
            raise IRCError("background_jets needs signal_jets (--signal-jets), and may share no class with it")

    def labels(self, block: Sample, tagger: Tagger, tally: Tally) -> Array:
        """Each jet's position on the label axis."""
        found = labels.sort_out(
            block, self.signal_jets, self.background_jets, tagger.classes or tagger.borrowed_classes
        )
        tally.counts.update(found.counts)
        tally.classes |= {found.classes} - {""}
        return found.position


def keep(sample: Sample, passed: Array, cutflow: dict[str, int], reason: str) -> Sample:
    """The jets that passed; the others are counted under ``reason``."""
    cutflow[reason] = int((~passed).sum())
    return sample.take(np.flatnonzero(passed)) if cutflow[reason] else sample
