"""The measurements as coffea processors."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from coffea.processor import ProcessorABC

from coffea_irc.core.errors import IRCError
from coffea_irc.formats import parquet
from coffea_irc.formats.events import branches_for, collection_in, find_jets
from coffea_irc.formats.partons import PARTONS
from coffea_irc.formats.request import Request
from coffea_irc.formats.rows import partition_columns
from coffea_irc.measure.api import Origin, measure
from coffea_irc.measure.closure import STORED
from coffea_irc.measure.measurement import ByClass, Measurement
from coffea_irc.measure.probe.settings import Probe
from coffea_irc.measure.study.settings import Study
from coffea_irc.measure.tag.settings import Tag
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
        stored: str | FromEvents = None,
        **settings: Any,
    ) -> None:
        # Here, not in process(): a mistake then shows at once, and the model travels to workers that cannot see it.
        self.tagger, self.measurement = load_tagger(tagger), self.settings(**settings)
        self.jets, self.functions = jets, (weights, labels, inputs)
        self.extras = {} if stored is None else {STORED: stored}
        if callable(jets) and any(isinstance(given, str) for given in self.extras.values()):
            raise IRCError("where jets is a function, give functions for their columns too, with the same selection")
        if stored is not None and not isinstance(self.measurement, ByClass):
            raise IRCError("a study scores changed jets; check the tagger against stored scores with TagProcessor")

    def process(self, events: Any) -> dict[str, Any]:
        """``{dataset: result}``."""
        metadata = getattr(events, "metadata", None) or {}
        origin = Origin(metadata.get("dataset"), metadata.get("filename", ""), metadata.get("entrystart") or 0)
        folders, extras = {}, {role: given(events) for role, given in self.extras.items() if callable(given)}
        if callable(self.jets):
            jets = self.jets(events)
        else:
            request = Request(self.jets, self.measurement.wants_partons, self.measurement.columns(self.tagger))
            branches = branches_for(events, self.jets or (PARTONS if request.partons else None))
            jets = find_jets(branches, request, maskable=True, traits=_stored_traits(origin.file))
            named = {role: given for role, given in self.extras.items() if isinstance(given, str)}
            extras |= replace(request, extras=named).extras_in(branches, collection_in(branches, request))
            folders = {k: v for k, v in partition_columns(origin.file).items() if k not in branches}
        weights, labels, inputs = (function(events) if callable(function) else function for function in self.functions)
        weights = folders.get("weight") if weights is None else weights
        labels = folders.get("label") if labels is None else labels
        return {
            origin.dataset or "sample": measure(
                self.measurement, self.tagger, jets, weights, labels, inputs, origin, extras
            )
        }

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
