"""Controlled emissions on any jets: the verdict in each limit, and how much emissions of physical size matter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.randomness import identities, uniform
from coffea_irc.core.sample import STORED, Sample
from coffea_irc.core.settings import DEFAULT_RADIUS
from coffea_irc.measure import ranked
from coffea_irc.measure.api import Inputs, measure
from coffea_irc.measure.fields import ready_to_emit
from coffea_irc.measure.histograms import Hists
from coffea_irc.measure.measurement import Tally, keep
from coffea_irc.measure.probe import company, descent, example, ladder, physical, verdict
from coffea_irc.measure.probe.limits import LARGE, LIMITS
from coffea_irc.measure.probe.result import ProbeResult
from coffea_irc.measure.probe.scorer import Scorer
from coffea_irc.measure.probe.words import explained
from coffea_irc.measure.radiating import ANGLES, SOFT_PT, Radiating
from coffea_irc.measure.twice import Table
from coffea_irc.radiation.emitter import Emission
from coffea_irc.radiation.single import Soft, Split
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.loading import load_tagger

FIRST_LOOK = 32  # jets, where a run may stop early


def probe(
    jets: Any,
    tagger: Any = "cnn",
    *,
    weights: Any = None,
    labels: Any = None,
    inputs: Inputs = None,
    stored: Any = None,
    **settings: Any,
) -> ProbeResult:
    """Add ever softer particles and ever narrower splittings to any jets, and judge whether the score follows.

    The arguments are those of :func:`study`, and the settings those of :class:`Probe`. With ``labels`` (1 signal,
    0 or -1 background), efficiencies are given for each class. ``stored`` are the scores that the file has for
    these jets: the result says how well ours agree, and poor agreement is an error.
    """
    return measure(Probe(**settings), load_tagger(tagger), jets, weights, labels, inputs, extras={STORED: stored})


def assert_safe(jets: Any, tagger: Any, **options: Any) -> ProbeResult:
    """For pytest: :func:`probe` for the verdict only, and fail with the reasons unless both limits are safe."""
    __tracebackhide__ = True
    options.setdefault("verdict_only", True)
    result = probe(jets, tagger, **options)
    limits = {name: result.limit(name) for name in LIMITS}
    if faults := [
        f"{name}: {v['verdict']}. {explained(v)}" for name, v in limits.items() if v["verdict"] != verdict.SAFE
    ]:
        raise AssertionError("\n".join([f"{result.tagger['name']} is not shown to be IRC safe", *faults]))
    return result


@dataclass(frozen=True, kw_only=True)
class Probe(Radiating):
    """The settings of :func:`coffea_irc.probe`.

    Attributes:
        cuts: The jet window, applied once, before any emission; by default none.
        score_range: Not needed for a verdict.
        signal_jets: As in :class:`Tag`.
        background_jets: As in :class:`Tag`.
        seed: With each jet's content, it decides every random number.
        radius: Soft particles fall anywhere within this distance of the jet axis. By default the jets' own, where
            their source tells it, or 1.0.
        working_points: Thresholds at which flipped tags are counted; by default 0.5.
        soft_pt: Physical soft emissions, in GeV.
        angles: Physical splitting angles.
        fields: A new particle's charge, PID and other fields. ``"sampled"``: those of a random particle of its jet.
            ``"inherit"``: the same, but both daughters of a split keep their parent's. ``"neutral"``: a photon's.
        intrinsic: Fields that belong to the particle, as its charge does, however closely they follow its momentum.
        verdict_only: Leave out the curves and the sensitivities, and stop as soon as a limit is unsafe.
        both_limits: With ``verdict_only``, stop only once both are.
        share: Probe only this random share of the jets, which is the same for any chunking.
    """

    result = ProbeResult
    block = 500
    evaluations = 16
    defaults: ClassVar[dict[str, Any]] = {"working_points": (0.5,)}

    working_points: Sequence[float] | None = None
    soft_pt: Sequence[float] = SOFT_PT
    angles: Sequence[float] = ANGLES
    verdict_only: bool = False
    both_limits: bool = False
    share: float = 1.0
    depths: Mapping[str, Sequence[float]] = field(
        init=False, default_factory=lambda: {name: [d.scale for d in limit.depths] for name, limit in LIMITS.items()}
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.share <= 1:
            raise IRCError(f"share must be above 0 and at most 1, not {self.share}")
        for name, low in (("working_points", -np.inf), ("soft_pt", 0), ("angles", 0)):
            if name in self.defaults and getattr(self, name) is None:
                continue
            values = np.atleast_1d(getattr(self, name)).astype(np.float64)
            if not (len(values) and np.all((values > low) & (values < np.inf))):
                raise IRCError(f"{name} needs at least one finite value above {low}, not {getattr(self, name)}")
            object.__setattr__(self, name, tuple(dict.fromkeys(values.tolist())))

    @property
    def emissions(self) -> list[Emission]:
        """Those of physical size."""
        return [*map(Soft, self.soft_pt), *map(Split, self.angles)]

    @property
    def plan(self) -> list[Emission]:
        """The emissions that every jet gets. The verdict asks for more where a jet's change calls for it."""
        if self.verdict_only:
            return [LARGE]
        curves = [limit.emission(scale) for limit in LIMITS.values() for scale in limit.ladder]
        return [*curves, *self.emissions, physical.LUND]

    @property
    def stops_early(self) -> bool:
        """With ``verdict_only``."""
        return self.verdict_only

    def settled(self, tables: dict[str, Table]) -> bool:
        """Once either limit, or each, is unsafe beyond doubt."""
        evidence = (tables.get(f"{name}_evidence") for name in LIMITS)
        are_sure = (table and verdict.is_sure(table) for table in evidence)
        return self.verdict_only and (all(are_sure) if self.both_limits else any(are_sure))

    def select(self, sample: Sample, tagger: Tagger, cutflow: dict[str, int]) -> Sample:
        """The jets in the window, or a share of them."""
        sample = ready_to_emit(super().select(sample, tagger, cutflow), tagger, self.intrinsic)
        if self.share == 1:
            return sample
        return keep(sample, uniform(identities(sample.jets), "drawn")[0] < self.share, cutflow, "not_drawn")

    def blocks(self, sample: Sample) -> Iterator[Sample]:
        """Where a run may stop early, it starts with small ones."""
        start, size = 0, FIRST_LOOK if self.verdict_only else self.block
        while start < len(sample):
            yield sample.take(np.arange(start, min(start + size, len(sample))))
            start, size = start + size, min(3 * size, self.block)

    def histograms(self, members: int) -> Hists:
        """Empty ones, whose axes never depend on the data."""
        assert self.working_points
        radius = self.radius or DEFAULT_RADIUS
        return ladder.histograms(members) | physical.histograms(members, self.emissions, self.working_points, radius)

    def fill(self, block: Sample, tagger: Tagger, tally: Tally) -> None:
        """Score one block and add it to the tally."""
        emitter = self.emitter(block.jets)
        if STORED in block.extras and not tally.hists:  # a wrong tagger shows before the many emissions are scored
            first = next(block.blocks(FIRST_LOOK))
            Tally(self).compare(first, tagger.score([first.jets], first.name)[0], tagger)
        scorer = Scorer(emitter, tagger, block.name, self.plan)
        tally.compare(block, scorer.before, tagger)
        if not tally.hists and (complaint := company.complaint(emitter, tagger, block.name)):
            tally.counts[complaint] += 1
        hists = tally.histograms(scorer.before.shape[1])
        # Such a tagger's changes mean nothing, and it may well fail on a batch of one.
        if not any(tally.counts[complaint] for complaint in verdict.COMPLAINTS):
            for name, limit in LIMITS.items():
                evidence = descent.descend(scorer, limit)
                tally.add(f"{name}_evidence", evidence)
                if found := example.examine(scorer, limit, evidence, block):
                    tally.add(f"{name}_example", found)
        if self.verdict_only:
            return
        ladder.record(hists, scorer)
        after = np.array([scorer.after(emission) for emission in self.emissions])
        physical.record(hists, scorer, after, block.weights, self.labels(block, tagger, tally))
        tally.counts["weight"] += block.weights.sum()
        tally.add(ranked.TABLE, ranked.rows_of(block.jets, scorer.before, after))
        tally.add("affected", physical.most_affected(block, scorer, self.emissions, after))
