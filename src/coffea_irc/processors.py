"""The measurements as coffea processors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from coffea.processor import ProcessorABC

from coffea_irc.formats.events import PARTONS, branches_for, find_jets
from coffea_irc.measure.api import measure
from coffea_irc.measure.measurement import Measurement
from coffea_irc.measure.probe import Probe
from coffea_irc.measure.study import Study
from coffea_irc.measure.tag import Tag
from coffea_irc.taggers.loading import load_tagger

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
        **settings: Any,
    ) -> None:
        # Here, not in process(): a mistake then shows at once, and the model travels to workers that cannot see it.
        self.tagger, self.measurement = load_tagger(tagger), self.settings(**settings)
        self.jets, self.functions = jets, (weights, labels, inputs)

    def process(self, events: Any) -> dict[str, Any]:
        """``{dataset: result}``."""
        if callable(self.jets):
            jets = self.jets(events)
        else:
            collection = self.jets or default_collection(self.measurement)
            jets = find_jets(
                branches_for(events, collection), collection, self.measurement.columns(self.tagger), maskable=True
            )
        weights, labels, inputs = (function(events) if callable(function) else function for function in self.functions)
        metadata = getattr(events, "metadata", None) or {}
        origin = metadata.get("filename", ""), metadata.get("entrystart") or 0
        return {
            metadata.get("dataset", "sample"): measure(
                self.measurement, self.tagger, jets, weights, labels, inputs, origin
            )
        }

    def postprocess(self, accumulator: Any) -> Any:
        """Results need none."""
        return accumulator


def default_collection(measurement: Measurement) -> str | None:
    """Partons for the paper's test; otherwise whatever large-radius jets the file has."""
    return PARTONS if isinstance(measurement, Study) and not measurement.subjets else None


class StudyProcessor(_Processor):
    """:func:`study` on each chunk. Under ``Runner`` it returns ``{dataset: result}``.

    Args:
        tagger: Whatever :func:`load_tagger` takes.
        jets: A collection's name, or a function from events to jets, which is where a selection goes. By default the
            ``part_*`` columns of a file with one jet per row; else ``LHEPart`` for the paper's test, or ``FatJet``.
        weights: A function from events to weights. By default a ``weight`` column beside ``part_*``, or 1.
        labels: Likewise, for labels.
        inputs: A function from events to the ``inputs`` of :func:`study`.
        **settings: See :class:`Study`.
    """

    settings = Study


class ProbeProcessor(_Processor):
    """:func:`probe` on each chunk, with the arguments of :class:`StudyProcessor` and the settings of :class:`Probe`."""

    settings = Probe


class TagProcessor(_Processor):
    """:func:`tag` on each chunk, with the arguments of :class:`StudyProcessor` and the settings of :class:`Tag`."""

    settings = Tag
