"""How far the efficiency moves, in each bin, under each variation."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import hist
import numpy as np

from coffea_irc.core.boundary import as_sample
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, eta_of, mass_of, pt_of
from coffea_irc.core.sample import BY, CUT, MISSING_TEXT, OWN, STORED, WEIGHT, Sample
from coffea_irc.formats.request import Request
from coffea_irc.measure import ranked
from coffea_irc.measure.fields import ready_to_emit
from coffea_irc.measure.histograms import Hists
from coffea_irc.measure.labels import label_axis
from coffea_irc.measure.measurement import Tally, keep
from coffea_irc.measure.radiating import Radiating
from coffea_irc.measure.result import Result
from coffea_irc.measure.shift import arguments, binning, emissions, outline, showers
from coffea_irc.measure.shift.arguments import NOMINAL
from coffea_irc.measure.shift.filling import Scored
from coffea_irc.measure.shift.result import ShiftResult
from coffea_irc.measure.twice import Table
from coffea_irc.radiation import showers as estimates
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.stored import StoredScores

KINEMATICS = {"pt": pt_of, "eta": eta_of, "mass": mass_of}
STORED_BLOCK = 100_000


@dataclass(frozen=True, kw_only=True)
class Shift(Radiating):
    """The settings of :func:`coffea_irc.shift`. Those not listed are as in :class:`Probe`.

    Attributes:
        bins: Edges for the quantities of ``by``. ``pt``, ``eta`` and ``mass`` need no entry there: they are then the
            named collection's own, or those of the sum of the constituents. A bin includes its lower edge.
        efficiencies: In place of ``working_points``, targets for the signal or, with no signal label, for all jets.
            Their thresholds are found after all chunks are added. With neither, the target is 0.5.
        emissions: Functions from jets to jets, by name; by default those of :func:`probe`, and none for stored scores.
        showers: Whether the weights of :func:`shower_weights` are variations too, for jets that have constituents.
    """

    result = ShiftResult
    block = 5000
    evaluations = 4

    bins: Mapping[str, Sequence[float]] = field(default_factory=dict)
    working_points: Any = None
    efficiencies: Sequence[float] | None = None
    emissions: Any = None
    showers: bool = True
    # Found in the jets' columns:
    by: Sequence[str] | None = field(default=None, repr=False)
    weights: Sequence[str] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        points = self.working_points
        points = None if points is None else arguments.threshold_columns(points, None)[0]
        if points is not None and self.efficiencies is not None:
            raise IRCError("give working_points or efficiencies, not both")
        if points is not None and not (points and np.isfinite([x or 0 for x in points.values()]).all()):
            raise IRCError(f"working_points needs at least one threshold, and all finite, not {list(points.values())}")
        wanted = None if points else np.atleast_1d(0.5 if self.efficiencies is None else self.efficiencies)
        if wanted is not None and not (wanted.ndim == 1 and len(wanted) and ((wanted > 0) & (wanted < 1)).all()):
            raise IRCError(f"efficiencies must lie between 0 and 1, not {self.efficiencies}")
        for name, value in {
            "bins": binning.checked_bins({} if self.bins is None else self.bins),
            "working_points": points,
            "efficiencies": None if wanted is None else tuple(dict.fromkeys(wanted.tolist())),
            "emissions": None if self.emissions is None else emissions.named(self.emissions),
        }.items():
            object.__setattr__(self, name, value)

    @property
    def code(self) -> Mapping[str, Callable[..., Any]]:
        """The user's own emissions."""
        return {f"the emission {name}": f for name, f in emissions.users(self.emissions or {}).items()}

    def described(self) -> dict[str, Any]:
        """With each emission in words."""
        own = emissions.users(self.emissions or {})
        words = {name: "a function" if name in own else x.name for name, x in (self.emissions or {}).items()}
        found = asdict(replace(self, emissions=None)) | {"emissions": words, "score_range": None}
        found["showers"] = estimates.described() if self.showers else False
        # Equal dicts may differ in their order, and a histogram's axis may not.
        return found | {"order": [*words, *(self.working_points or ())]}

    def columns(self, tagger: Tagger) -> tuple[str, ...] | None:
        """A user's emission may read any."""
        own = None if self.code else super().columns(tagger)
        return own if own is None or not self.showers else (*own, *estimates.COLUMNS)

    def request(self, request: Request, *taggers: Tagger) -> Request:
        """The jets' own kinematics, where the cuts or bins need them. Stored scores then need no particles."""
        particles = any(not isinstance(t, StoredScores) for t in taggers) or (None if self.showers else False)
        return replace(request, own=bool(self.cuts or set(self.bins) & set(KINEMATICS)), particles=particles)

    def sample(self, tagger: Tagger, jets: Any, **given: Any) -> Sample:
        """For stored scores, without the particles, unless the shower weights, the cuts or the bins need them."""
        if not isinstance(tagger, StoredScores):
            return super().sample(tagger, jets, **given)
        extras = given["extras"] = given["extras"] | {STORED: outline.one_each(jets, given["extras"][STORED])}
        empty, extras[STORED] = outline.outline(jets, extras[STORED], given["first_row"])
        needed = [name for name in KINEMATICS if name in self.bins and BY + name not in extras]
        needed += [name for name in ("pt", "mass") if getattr(self.cuts, name, None)]
        needed = [name for name in needed if OWN + name not in extras]
        if needed and jets is None:
            raise IRCError(f"the cuts or bins need the jets' {needed[0]}; give the jets, or the quantity in by=")
        has_particles = outline.particles_of(jets).ndim > extras[STORED].ndim
        if not has_particles:
            extras |= {OWN + name: getattr(jets, name) for name in needed}  # a collection of whole jets
        wanted = has_particles and (needed or self.showers)
        return as_sample(jets if wanted else empty, columns=estimates.COLUMNS, **given)

    def resolved(self, tagger: Tagger, jets: Jets) -> Self:
        """With the default emissions, where none are given."""
        if not isinstance(tagger, StoredScores):
            given = emissions.DEFAULT if self.emissions is None else self.emissions
            return replace(super().resolved(tagger, jets), emissions=given)
        if self.emissions:
            raise IRCError("emissions need new scores, so they need the tagger itself; stored scores serve for weights")
        return replace(self, emissions={})

    def __call__(self, sample: Sample, tagger: Tagger, dataset: str | None = None) -> Result:
        """With the names of the sample's weights and quantities."""
        weights, by = (sorted(sample.extras_of(kind), key=_natural) for kind in (WEIGHT, BY))
        if unknown := [name for name in self.bins if name not in (*by, *KINEMATICS)]:
            raise IRCError(f"there are bins for {unknown[0]!r}, which is not among the quantities of by={by}")
        by = sorted({*by, *self.bins})
        if taken := set(by) & set(binning.RESERVED):
            raise IRCError(f"the histograms have an axis {taken.pop()!r} already; give the quantity another name")
        found = replace(self, by=by, weights=weights if len(sample) else None)
        if twice := set(weights) & set(found.resolved(tagger, sample.jets).emissions):
            raise IRCError(f"{twice.pop()!r} is the name of weights and of an emission; rename one")
        return super(Shift, found).__call__(sample, tagger, dataset)

    def present(self, sample: Sample, tagger: Tagger) -> Array:
        """A jet with a stored score counts even if the file keeps no constituents for it."""
        if not isinstance(tagger, StoredScores):
            return super().present(sample, tagger)
        return ~np.isnan(sample.extras[STORED]) | (sample.jets.counts > 0)

    def select(self, sample: Sample, tagger: Tagger, cutflow: dict[str, int]) -> Sample:
        """The jets in the window, whose columns must all be known."""
        if self.cuts:
            pt, mass = (_kinematic(sample, name) if getattr(self.cuts, name) else 0 for name in ("pt", "mass"))
            sample = keep(sample, self.cuts.accepts(pt, mass), cutflow, "outside_window")
        cutflow.setdefault("outside_window", 0)
        own = {BY + name: _kinematic(sample, name) for name in self.bins if BY + name not in sample.extras}
        sample = replace(sample, extras={**sample.extras, **own})
        for name, threshold in (self.working_points or {}).items():
            if threshold is None and CUT + name not in sample.extras:
                raise IRCError(f"the working point {name!r} has no threshold")
        for role, values in {f"{WEIGHT}{NOMINAL}": sample.weights, **sample.extras}.items():
            if role.startswith((WEIGHT, BY, CUT)) or (role == STORED and isinstance(tagger, StoredScores)):
                _refuse_unknown(sample, role, values)
        for name, edges in self.bins.items():
            if (values := sample.extras[BY + name]).dtype.kind != "U":
                cutflow[f"selected_outside_bins_of_{name}"] = int(((values < edges[0]) | (values >= edges[-1])).sum())
        if self.showers:
            cutflow[showers.OUTSIDE] = int((~estimates.is_covered(sample.jets, self.radius)).sum())
        return ready_to_emit(sample, tagger, self.intrinsic) if self.emissions else sample

    def blocks(self, sample: Sample) -> Iterator[Sample]:
        """Without particles, many more fit the memory."""
        return sample.blocks(self.block if len(sample.jets.pt) else STORED_BLOCK)

    def fair_sample(self, sample: Sample) -> Table:
        """Also of jets that have only stored scores."""
        if sample.jets.counts.all():
            return super().fair_sample(sample)
        return outline.fair_sample(sample, sample.extras[STORED])

    def histograms(self, members: int) -> Hists:
        """For a result without jets."""
        axes = [binning.axis_of(name, np.zeros(0), self.bins.get(name))[0] for name in self.by or ()]
        return {"jets": hist.Hist(label_axis(), *axes)}

    def fill(self, block: Sample, tagger: Tagger, tally: Tally) -> None:
        """Score one block and add it to the tally."""
        if isinstance(tagger, StoredScores):
            scores = block.extras[STORED][None, :, None]
            tally.counts["stored at -10 or -1"] += int(np.count_nonzero((scores == -10) | (scores == -1)))
        else:
            scores = emissions.scored(self.emitter(block.jets), tagger, self.emissions, block.name)
            tally.compare(block, scores[0], tagger)
        if self.emissions:
            tally.add(ranked.TABLE, ranked.rows_of(block.jets, scores[0], scores[1:]))
        for name, after in zip(self.emissions, scores[1:], strict=True):
            tally.counts[f"emptied by {name}"] += int(np.isnan(after[:, 0]).sum())
        weights = [block.weights, *(block.extras[WEIGHT + name] for name in self.weights or ())]
        found = [binning.axis_of(name, block.extras[BY + name], self.bins.get(name)) for name in self.by or ()]
        axes, index = zip((label_axis(), self.labels(block, tagger, tally)), *found, strict=True)
        cuts = {k: block.extras[CUT + k][:, None] if x is None else x for k, x in (self.working_points or {}).items()}
        variations = showers.slots(self.weights or (), self.showers, self.emissions)
        if self.showers:
            own, table = showers.of_block(block, self.radius, scores[0], index[0], cuts)
            weights += own
            if table:
                tally.add(showers.TABLE, table)
        binning.check_size(axes, (1 + len(variations)) * len(self.working_points or self.efficiencies or ()))
        scored = Scored(scores, tagger.signal_is_low, weights, variations, axes, index)
        hists = scored.counts()
        if cuts:
            hists |= scored.at_thresholds(cuts)
        else:
            tally.add("cells", scored.by_score())
        tally.hists = {name: tally.hists[name] + h for name, h in hists.items()} if tally.hists else hists


def _natural(name: str) -> str:
    """So that PSWeight[2] comes before PSWeight[10]."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)


def _kinematic(sample: Sample, name: str) -> Array:
    return sample.extras[OWN + name] if OWN + name in sample.extras else KINEMATICS[name](sample.jets.total)


def _refuse_unknown(sample: Sample, role: str, values: Array) -> None:
    if values.dtype.kind == "U":
        bad = values == MISSING_TEXT
    else:
        bad = ~np.isfinite(values) if role.startswith((WEIGHT, STORED)) else np.isnan(values)
    if bad.any():
        value = "None" if values.dtype.kind == "U" else values[bad.argmax()]
        escape = ", or pass --nominal-only" * bool(sample.file and role.startswith(WEIGHT))
        raise IRCError(f"{sample.name(bad.argmax())} has {value} in {role}; correct it or leave the jet out{escape}")
