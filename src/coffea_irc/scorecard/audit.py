"""Everything that a scorecard needs, each from as many jets as it calls for."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from coffea_irc.core.errors import IRCError
from coffea_irc.core.sample import STORED
from coffea_irc.core.settings import Cuts, Range
from coffea_irc.formats.branches import is_lazy
from coffea_irc.measure.api import Inputs, measure
from coffea_irc.measure.measurement import Measurement, Run, Task, Tasks
from coffea_irc.measure.probe.settings import Probe
from coffea_irc.measure.probe.verdict import MIN_JETS
from coffea_irc.measure.radiating import ANGLES, SOFT_PT
from coffea_irc.measure.result import Result
from coffea_irc.measure.shift.settings import Shift
from coffea_irc.measure.tag.result import EFFICIENCIES
from coffea_irc.measure.tag.settings import Tag
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.loading import load_tagger, on_the_same_classes

M = TypeVar("M", bound=Measurement)
GROWTH = 10  # of the verdict's jets, where too few leave it open


def audit(
    jets: Any,
    taggers: Any = "cnn",
    *,
    weights: Any = None,
    labels: Any = None,
    inputs: Inputs = None,
    stored: Any = None,
    **settings: Any,
) -> list[Result]:
    """The results of :func:`tag`, :func:`probe` and :func:`shift` for each tagger in turn, for :func:`write_report`.

    ``taggers`` is one, a list, or ``{name: tagger}``. The other arguments are those of :func:`probe`, and the
    settings those of :class:`Audit`.
    """
    programme = Audit(**settings)
    if isinstance(taggers, Mapping):
        loaded = [load_tagger(tagger, name=str(name)) for name, tagger in taggers.items()]
    else:
        loaded = [load_tagger(tagger) for tagger in (taggers if isinstance(taggers, list | tuple) else [taggers])]
    if len({tagger.name for tagger in loaded}) < max(len(loaded), 1):
        raise IRCError("an audit needs taggers of distinct names; give them as {name: tagger}")
    if stored is not None and len(loaded) > 1:
        raise IRCError("stored holds the scores of one tagger; give just that one")
    if is_lazy(jets):
        raise IRCError("an audit cannot be lazy; call irc.tag, irc.probe and irc.shift, and report their results")

    def run(tasks: Tasks) -> dict[str, list[Result]]:
        given = jets, weights, labels, inputs
        return {
            name: [measure(*task, *given, extras={STORED: stored}) for task in listed] for name, listed in tasks.items()
        }

    return programme.conduct(run, on_the_same_classes(loaded), [""])[""]


@dataclass(frozen=True, kw_only=True)
class Audit:
    """The settings of :func:`coffea_irc.audit`. Those not listed are as in :class:`Probe`.

    Attributes:
        efficiency: Of the signal, at the working point: 0.3, 0.5 or 0.7.
        verdict_jets: About so many random jets are probed. It takes fewer if both limits are clearly unsafe, and ten
            times as many, again and again, while only more jets can settle a limit.
    """

    efficiency: float = 0.5
    verdict_jets: int = 2000
    cuts: Cuts | None = None
    score_range: Range | None = None
    signal_jets: Sequence[str] = ()
    background_jets: Sequence[str] = ()
    seed: int = 0
    radius: float | None = None
    fields: str = "sampled"
    intrinsic: Sequence[str] = ()
    soft_pt: Sequence[float] = SOFT_PT
    angles: Sequence[float] = ANGLES

    def __post_init__(self) -> None:
        if self.efficiency not in EFFICIENCIES:
            raise IRCError(f"the efficiency must be one of {EFFICIENCIES}, not {self.efficiency!r}")
        if not self.verdict_jets >= MIN_JETS:
            raise IRCError(f"a verdict needs at least {MIN_JETS} jets, not {self.verdict_jets}")
        self._settings(Probe)  # checks the rest

    def _settings(self, kind: type[M], **own: Any) -> M:
        shared = {field.name for field in dataclasses.fields(kind)} & set(vars(self))
        return kind(**{name: getattr(self, name) for name in shared}, **own)

    @property
    def widest(self) -> Shift:
        """Under the probe's physical emissions."""
        return self._settings(Shift, emissions=self._settings(Probe).emissions, efficiencies=[self.efficiency])

    def conduct(self, run: Run, taggers: Sequence[Tagger], datasets: Sequence[str]) -> dict[str, list[Result]]:
        """One pass over all jets, which also counts them; then the verdicts."""
        cheap = [Task(measurement, tagger) for tagger in taggers for measurement in (self._settings(Tag), self.widest)]
        found = run(dict.fromkeys(datasets, cheap))
        verdicts = self._verdicts(run, taggers, {name: found[name][0].cutflow["selected"] for name in datasets})
        return {
            name: [r for i in range(len(taggers)) for r in (results[2 * i], verdicts[name][i], results[2 * i + 1])]
            for name, results in found.items()
        }

    def _verdicts(self, run: Run, taggers: Sequence[Tagger], jets: Mapping[str, int]) -> dict[str, dict[int, Any]]:
        """For each dataset of so many jets, by the tagger's number."""
        verdicts: dict[str, dict[int, Any]] = {name: {} for name in jets}
        todo, wanted = {name: list(range(len(taggers))) for name in jets}, self.verdict_jets
        while todo := {name: numbers for name, numbers in todo.items() if numbers}:
            shares = {name: min(wanted / max(jets[name], 1), 1.0) for name in todo}
            tasks = {name: [Task(self._probe(shares[name]), taggers[i]) for i in todo[name]] for name in todo}
            for name, results in run(tasks).items():
                verdicts[name].update(zip(todo[name], results, strict=True))
                todo[name] = [i for i in todo[name] if shares[name] < 1 and verdicts[name][i].wants_more_jets()]
            wanted *= GROWTH
        return verdicts

    def _probe(self, share: float) -> Probe:
        return self._settings(Probe, verdict_only=True, both_limits=True, share=share)
