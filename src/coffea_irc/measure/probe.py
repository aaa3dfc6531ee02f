"""Controlled emissions on any jets: the verdict in each limit, and how much emissions of physical size matter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

import hist
import numpy as np

from coffea_irc.core.boundary import Sample
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, eta_of, mass_of, pt_of, ranges
from coffea_irc.core.randomness import jet_keys, uniform
from coffea_irc.measure import ladder, verdict
from coffea_irc.measure.measurement import (
    Hists,
    Measurement,
    bin_of,
    fill,
    flag_axis,
    label_axis,
    labels_of,
    member_axis,
    names_axis,
)
from coffea_irc.measure.result import Result, Table
from coffea_irc.measure.tag import CLASSES
from coffea_irc.measure.threshold import is_tagged
from coffea_irc.radiation.inject import Emitter
from coffea_irc.stats.ranks import rank_shift
from coffea_irc.stats.shares import flip_rates
from coffea_irc.taggers.base import Tagger

LIMITS = tuple(ladder.SCALES)
DRAWN = 200  # particles kept of each of the most affected jets
CAVEAT = "These are sensitivities to one extra emission, not a calibrated systematic uncertainty."


class ProbeResult(Result):
    """Histograms of the change at each scale."""

    kind = "probe"
    # Ranks need single jets. Those with the smallest random keys are a fair sample, the same for any chunking.
    table_sizes: ClassVar[dict[str, int]] = {"scores": 10_000, "affected": 10}

    def limit(self, name: str) -> dict[str, Any]:
        """The verdict and curve in the ``"soft"`` or ``"collinear"`` limit."""
        if name not in LIMITS:
            raise IRCError(f"the limit must be one of {LIMITS}, not {name!r}")
        scores = self.tables["scores"]["before"] if self.tables else np.zeros((1, self.tagger["members"]))
        return verdict.summarise(self.hists, name, scores)

    def sensitivity(self) -> dict[str, Any]:
        """For each physical emission: the mean change, the rank shift, and the flips at each working point."""
        emissions = self.hists["tags"].axes["emission"] if self.tables else ()
        return {name: self._sensitivity(i) for i, name in enumerate(emissions)}

    def _numbers(self) -> dict[str, Any]:
        worst = self.tables.get("affected", {})
        columns = [key for key in worst if key != "key" and not key.startswith("particles")]
        jets = [{key: worst[key][i] for key in columns} for i in range(len(worst.get("key", ())))]
        return {name: self.limit(name) for name in LIMITS} | {
            "sensitivity": self.sensitivity(),
            "caveat": CAVEAT,
            "most_affected": jets,
        }

    def _sensitivity(self, emission: int) -> dict[str, Any]:
        before, after = self.tables["scores"]["before"], self.tables["scores"]["after"][:, emission]
        value, error = rank_shift(before, after)
        tags = self.hists["tags"][{"emission": emission}]
        views = {"all": tags[{"label": sum}].view()}
        views |= {name: tags.view()[:, i] for name, i in CLASSES.items() if i and tags.variances()[:, i].any()}
        points = [
            {"threshold": threshold, "jets": name, **flip_rates(view[:, i])}
            for i, threshold in enumerate(self.settings["working_points"])
            for name, view in views.items()
        ]
        mean = self.hists["physical_sums"].values()[:, emission].mean() / self.cutflow["selected"]
        return {"mean_change": mean, "rank_shift": {"value": value, "error": error}, "working_points": points}


@dataclass(frozen=True, kw_only=True)
class Probe(Measurement):
    """The settings of :func:`coffea_irc.probe`.

    Attributes:
        cuts: The jet window, applied once, before any emission; by default none.
        score_range: Not needed for a verdict.
        seed: With each jet's content, it decides every random number.
        radius: Soft particles fall anywhere within this distance of the jet axis.
        working_points: Thresholds at which flipped tags are counted.
        soft_pt: Physical soft emissions, in GeV.
        angles: Physical splitting angles.
        fields: A new particle's charge, PID and other fields. ``"sampled"``: those of a random particle of its jet.
            ``"inherit"``: the same, but both daughters of a split keep their parent's. ``"neutral"``: a photon's.
    """

    result = ProbeResult
    block = 500

    seed: int = 0
    radius: float = 1.0
    working_points: Sequence[float] = (0.5,)
    soft_pt: Sequence[float] = (1.0,)
    angles: Sequence[float] = (0.01, 0.05)
    fields: str = "sampled"

    def __post_init__(self) -> None:
        super().__post_init__()
        Emitter(Jets.none(), np.zeros(0), self.radius, self.fields)  # checks both
        for name, low in (("working_points", -np.inf), ("soft_pt", 0), ("angles", 0)):
            values = np.atleast_1d(getattr(self, name)).astype(np.float64)
            if not (len(values) and np.all((values > low) & (values < np.inf))):
                raise IRCError(f"{name} needs at least one finite value above {low}, not {getattr(self, name)}")
            object.__setattr__(self, name, tuple(dict.fromkeys(values.tolist())))

    def _physical(self) -> dict[str, tuple[str, float]]:
        soft = {f"soft {pt:.12g} GeV": ("GeV", pt) for pt in self.soft_pt}
        return soft | {f"collinear {angle:.12g}": ("hard", angle) for angle in self.angles}

    def histograms(self, members: int) -> Hists:
        """Empty ones, whose axes never depend on the data."""
        member, weighted = member_axis(members), {"storage": hist.storage.Weight()}
        emission = names_axis("emission", "Emission", self._physical())
        point = names_axis("working_point", "Threshold", map(repr, self.working_points))
        tagged = flag_axis("before", "Tagged before"), flag_axis("after", "Tagged after")
        widest = -np.log(self.radius)
        lund = (
            hist.axis.Regular(8, widest, widest + 4, name="angle", label=r"$\ln(1/\Delta)$"),
            hist.axis.Regular(8, -4, 4, name="kt", label=r"$\ln(k_t/\mathrm{GeV})$"),
        )
        hists = {
            "jets": hist.Hist(hist.axis.Integer(0, ladder.GROUPS, name="group", label="Group of jets", flow=False)),
            "repeat": hist.Hist(member, **weighted),
            "tags": hist.Hist(member, label_axis(), emission, point, *tagged, **weighted),
            "physical_sums": hist.Hist(member, emission, **weighted),
            "lund_sums": hist.Hist(*lund, **weighted),
            "lund_counts": hist.Hist(*lund),
        }
        return hists | {name: h for limit in LIMITS for name, h in ladder.histograms(limit, members).items()}

    def fill(self, block: Sample, tagger: Tagger, hists: Hists, source: str) -> dict[str, Table]:
        """Score one block and add it to ``hists``."""
        emitter = Emitter(block.jets, jet_keys(block.jets, self.seed), self.radius, self.fields)
        emitters = {False: emitter, True: emitter.nudged()}
        # The Lund plane: uniform in ln(1 / angle) and ln(z), with z from 1e-4 to 0.3.
        u, v = uniform(emitter.keys, "lund", 2)
        distance, z = self.radius * np.exp(-4 * u), 0.3 * np.exp(-8 * v)

        def version(nudged: bool, variant: str, scale: float) -> Jets:
            if variant == "none":
                return emitters[nudged].jets
            if variant == "lund":
                return emitter.soft_at(z, distance)
            return (
                emitter.soft(scale / emitter.scalar_pt)
                if variant == "GeV"
                else ladder.emit(emitters[nudged], variant, scale)
            )

        plan = list(dict.fromkeys(self._plan()))
        scores = dict(zip(plan, tagger.score((version(*step) for step in plan), block.name), strict=True))
        before = scores[False, "none", 0]
        hists.update(hists or self.histograms(before.shape[1]))
        member = np.arange(before.shape[1])

        def changes(nudged: bool, limit: str, scales: Any) -> Array:
            found = [[scores[nudged, variant, scale] for scale in scales] for variant in ladder.VARIANTS[limit]]
            return np.array(found) - scores[nudged, "none", 0]

        groups = (emitter.keys % np.uint64(ladder.GROUPS)).astype(np.int64)
        fill(hists["jets"], groups)
        for limit, scales in ladder.SCALES.items():
            ladder.record(hists, limit, changes(False, limit, scales), changes(True, limit, ladder.DEPTHS), groups)
        # In another order, so that a generator seeded anew in each call does not pass for a function of the jet.
        order = np.roll(np.arange(len(before)), 1)
        again = tagger.score([block.jets.take(order)], lambda jet: block.name(order[jet]))[0]
        fill(hists["repeat"], member, weight=abs(again - before[order]))

        axes = hists["lund_sums"].axes
        cell = bin_of(axes[0], -np.log(distance)), bin_of(axes[1], np.log(z * emitter.scalar_pt * distance))
        fill(hists["lund_sums"], *cell, weight=abs(scores[False, "lund", 0] - before).mean(axis=1))
        fill(hists["lund_counts"], *cell)

        physical = [(False, *emission) for emission in self._physical().values()]
        after = np.array([scores[step] for step in physical])
        emission, point, _, _ = np.indices((len(after), len(self.working_points), 1, 1), sparse=True)
        thresholds = np.array(self.working_points)[point]
        tagged = (is_tagged(y, thresholds, tagger.signal_is_low) for y in (before, after[:, None]))
        fill(hists["tags"], member, labels_of(block)[:, None], emission, point, *tagged, weight=block.weights[:, None])
        fill(hists["physical_sums"], member, emission[:, 0], weight=abs(after - before))
        return {
            "scores": {"key": emitter.keys, "before": before, "after": after.transpose(1, 0, 2)},
            "affected": self._affected(block, source, before, after, [version(*step) for step in physical]),
        }

    def _plan(self) -> Iterator[tuple[bool, str, float]]:
        """Every version of a jet that is scored: whether it is nudged, its emission, and the scale."""
        yield from ((False, "none", 0), (True, "none", 0), (False, "lund", 0))
        yield from ((False, *emission) for emission in self._physical().values())
        for limit, variants in ladder.VARIANTS.items():
            yield from product([False], variants, ladder.SCALES[limit])
            yield from product([True], variants, ladder.DEPTHS)

    def _affected(self, block: Sample, source: str, before: Array, after: Array, radiated: list[Jets]) -> Table:
        change = abs(after - before).mean(axis=2)
        # Equal changes, as of a multiplicity, are ordered by the jets' mass, whatever the chunking.
        key = -change.max(axis=0) * (1 + 1e-12 * np.tanh(mass_of(block.jets.total) / 200))
        rows = np.argsort(key, kind="stable")[: self.result.table_sizes["affected"]]
        emission = change.argmax(axis=0)[rows]
        total = block.jets.total[:, rows]
        return {
            "key": key[rows],
            "file": np.full(len(rows), source),
            "row": block.rows[rows],
            "jet_in_row": block.slots[rows],
            "pt": pt_of(total),
            "eta": eta_of(total),
            "phi": np.arctan2(total[1], total[0]),
            "mass": mass_of(total),
            "emission": np.array(list(self._physical()))[emission],
            "before": before[rows].mean(axis=1),
            "after": after[emission, rows].mean(axis=1),
            "particles_before": _outline(block.jets.take(rows)),
            "particles_after": np.array([_outline(jets.take(rows)) for jets in radiated])[
                emission, np.arange(len(rows))
            ],
        }


def _outline(jets: Jets) -> Array:
    """``(jets, DRAWN, 3)``: pT and position of the hardest particles, zero-padded."""
    counts = np.minimum(jets.counts, DRAWN)
    outline = np.zeros((len(jets), DRAWN, 3))
    outline[np.arange(DRAWN) < counts[:, None]] = np.transpose([jets.pt, *jets.position])[
        ranges(jets.offsets[:-1], counts)
    ]
    return outline
