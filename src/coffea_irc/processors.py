"""The measurements as coffea processors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from coffea.processor import ProcessorABC

from coffea_irc.core.errors import IRCError
from coffea_irc.core.sample import STORED
from coffea_irc.formats import parquet
from coffea_irc.formats.events import branches_for, collection_in, find_jets
from coffea_irc.formats.partons import PARTONS
from coffea_irc.formats.request import Request
from coffea_irc.formats.rows import partition_columns
from coffea_irc.measure.api import Origin, measure
from coffea_irc.measure.measurement import ByClass, Measurement
from coffea_irc.measure.probe.settings import Probe
from coffea_irc.measure.shift import arguments
from coffea_irc.measure.shift.settings import Shift
from coffea_irc.measure.study.settings import Study
from coffea_irc.measure.tag.settings import Tag
from coffea_irc.taggers.loading import load_tagger
from coffea_irc.taggers.stored import StoredScores

FromEvents = Callable[[Any], Any] | None


class _Processor(ProcessorABC):
    settings: ClassVar[type[Measurement]]

    def __init__(
        self,
        tagger: Any = "cnn",
        jets: str | FromEvents = None,
        *,
        weights: FromEvents = None,
        labels: FromEvents = None,
        inputs: FromEvents = None,
        stored: str | FromEvents = None,
        **settings: Any,
    ) -> None:
        # Here, not in process(): a mistake then shows at once, and the model travels to workers that cannot see it.
        self.tagger, self.measurement = load_tagger(tagger), self.settings(**settings)
        self.jets, self.functions = jets, (weights, labels, inputs)
        self.extras: dict[str, Any] = {}
        self._read(STORED, stored)
        if stored is not None and not isinstance(self.measurement, ByClass):
            raise IRCError("a study scores changed jets; check the tagger against stored scores with TagProcessor")

    def _read(self, role: str, given: str | FromEvents) -> None:
        """One of a sample's extras, from a branch or a function."""
        if callable(self.jets) and isinstance(given, str):
            raise IRCError(f"where jets is a function, {given!r} must be one too, with the same selection")
        self.extras |= {} if given is None else {role: given}

    def process(self, events: Any) -> dict[str, Any]:
        """``{dataset: result}``."""
        metadata = getattr(events, "metadata", None) or {}
        origin = Origin(metadata.get("dataset"), metadata.get("filename", ""), metadata.get("entrystart") or 0)
        folders, extras = {}, {role: given(events) for role, given in self.extras.items() if callable(given)}
        if callable(self.jets):
            jets = self.jets(events)
        else:
            named = {role: given for role, given in self.extras.items() if isinstance(given, str)}
            request = Request(self.jets, columns=self.measurement.columns(self.tagger), extras=named)
            request = self.measurement.request(request, self.tagger)
            branches = branches_for(events, self.jets or (PARTONS if request.partons else None))
            jets = find_jets(branches, request, maskable=True, traits=_stored_traits(origin.file))
            extras |= request.extras_in(branches, collection_in(branches, request))
            folders = {k: v for k, v in partition_columns(origin.file).items() if k not in branches}
        weights, labels, inputs = (function(events) if callable(function) else function for function in self.functions)
        weights = folders.get("weight") if weights is None else weights
        labels = folders.get("label") if labels is None else labels
        result = self._measure(events, jets, weights, labels, inputs, origin, extras)
        return {metadata.get("dataset", "events"): result}

    def _measure(
        self, events: Any, jets: Any, weights: Any, labels: Any, inputs: Any, origin: Origin, extras: Any
    ) -> Any:
        return measure(self.measurement, self.tagger, jets, weights, labels, inputs, origin, extras)

    def postprocess(self, accumulator: Any) -> Any:
        """Results need none."""
        return accumulator


def _stored_traits(file: str) -> dict[str, Any]:
    """The radius and collection that ``convert`` keeps in a Parquet file's footer, which Runner does not hand on."""
    with suppress(OSError, ValueError):  # any other kind of file
        if Path(file).is_file():
            return parquet.metadata(file).get("traits", {})
    return {}


class StudyProcessor(_Processor):
    """:func:`study` on each chunk. Under ``Runner`` it returns ``{dataset: result}``.

    Args:
        tagger: Whatever :func:`load_tagger` takes.
        jets: A collection's name, or a function from events to jets, which is where a selection goes. By default the
            ``part_*`` columns of a file with one jet per row; else ``LHEPart`` for the paper's test, or ``FatJet``.
        weights: A function from events to weights. By default ``weight`` or ``genWeight`` beside ``part_*``, or 1.
        labels: Likewise, for labels.
        inputs: A function from events to the ``inputs`` of :func:`study`.
        stored: For ``probe`` and ``tag``, the branch with the stored scores, or a function from events to them.
        **settings: See :class:`Study`.
    """

    settings = Study


class ProbeProcessor(_Processor):
    """:func:`probe` on each chunk, with the arguments of :class:`StudyProcessor` and the settings of :class:`Probe`."""

    settings = Probe


class TagProcessor(_Processor):
    """:func:`tag` on each chunk, with the arguments of :class:`StudyProcessor` and the settings of :class:`Tag`."""

    settings = Tag


class ShiftProcessor(_Processor):
    """:func:`shift` on each chunk, with the arguments of :class:`StudyProcessor` and the settings of :class:`Shift`.

    Args:
        tagger: Leave it out to use the ``stored`` scores in its place.
        weights: A function from events to one array, a dict of them, or coffea's ``Weights``.
        by: For each name, a branch or a function from events to values; or one function that returns such a dict.
        working_points: Each is a number, or a function from events to thresholds.
        name: What reports call the tagger.
        signal_is_low: Whether jets are tagged below a threshold.
    """

    settings = Shift

    def __init__(
        self,
        tagger: Any = None,
        jets: str | FromEvents = None,
        *,
        stored: str | FromEvents = None,
        by: Mapping[str, str | FromEvents] | FromEvents = None,
        working_points: Any = None,
        name: str | None = None,
        signal_is_low: bool | None = None,
        **options: Any,
    ) -> None:
        if tagger is None and stored is not None:
            tagger = StoredScores(stored if isinstance(stored, str) else None)
        tagger = load_tagger("cnn" if tagger is None else tagger, name=name, signal_is_low=signal_is_low)
        points, cuts = arguments.threshold_columns(working_points, None)
        super().__init__(tagger, jets, stored=stored, working_points=points, **options)
        self.by = by if callable(by) else None
        for role, given in (cuts | ({} if callable(by) else arguments.by_columns(by))).items():
            if not (callable(given) or isinstance(given, str)):
                raise IRCError(f"{role} must be a branch or a function of events, since each chunk has its own")
            self._read(role, given)

    def _measure(
        self, events: Any, jets: Any, weights: Any, labels: Any, inputs: Any, origin: Origin, extras: Any
    ) -> Any:
        extras |= arguments.by_columns(self.by(events)) if self.by else {}
        nominal, varied = arguments.weight_columns(weights)
        return super()._measure(events, jets, nominal, labels, inputs, origin, extras | varied)
