"""A user's function of jets."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets
from coffea_irc.taggers.composed import Composed, Inputs, Model
from coffea_irc.taggers.reference import reference_jets
from coffea_irc.taggers.rule import Choice, Classes, Rule, are_classes
from coffea_irc.taggers.state import refuse_shadowed

BATCH = 10_000
ENOUGH_ROWS = 8  # to tell class probabilities from an ensemble's scores


def name_of(function: Callable[..., Any]) -> str:
    """Of a function, or of an object's class."""
    named = getattr(function, "func", function)  # of a functools.partial
    return getattr(named, "__name__", type(named).__name__)


class WholeJets(Inputs):
    """The jets as they are, with all their fields."""

    columns = None

    def through(self, model: Model, versions: Iterator[Jets]) -> Array:
        """``(versions, jets, outputs)``."""
        blocks = [[model(block) for block in jets.blocks(BATCH)] for jets in versions]
        if len({outputs.shape[1] for outputs in chain(*blocks)}) > 1:
            raise IRCError("returned a varying number of columns; return (n,) or (n, members)")
        return np.array([np.concatenate(version) for version in blocks])


class Function(Model):
    """It takes ``jets * var * Momentum4D`` and returns ``(n,)`` or ``(n, outputs)``."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.code = [function]

    def __call__(self, batch: Jets) -> Array:
        """What it returns, checked."""
        refuse_shadowed(self.code, batch)
        try:
            returned = self.code[0](batch.copy().to_awkward(), **batch.inputs)
        except Exception as error:
            if not hasattr(self.code[0], "training") and not hasattr(self.code[0], "layers"):
                raise
            raise IRCError(
                f"failed on an awkward array of jets ({type(error).__name__}: {str(error)[:200]}); "
                "if it takes padded arrays, describe them with cloud=irc.Cloud(...) (--cloud)"
            ) from None
        try:
            plain = ak.to_numpy(returned) if isinstance(returned, ak.Array) else returned
            outputs = np.ma.filled(np.ma.array(plain, np.float64, copy=True), np.nan)
        except (TypeError, ValueError):
            raise IRCError(f"returned a {type(returned).__name__} that is no table of numbers") from None
        if len(batch) == 1 and outputs.ndim < 2:  # squeeze() takes the jets' axis too
            return outputs.reshape(1, -1)
        if outputs.ndim not in (1, 2) or len(outputs) != len(batch) or not outputs.size:
            raise IRCError(f"returned the shape {outputs.shape} for {len(batch)} jets; return (n,) or (n, members)")
        return outputs.reshape(len(batch), -1)


class FunctionTagger(Composed):
    """A function may need fields that only real jets show, so its rule is settled when it first gets some."""

    members = None

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        signal: Classes = None,
        background: Classes = None,
        logits: bool = False,
        outputs: str | None = None,
    ) -> None:
        self.choice = Choice(signal, background, logits, outputs)
        rule = Rule(logits=logits, classes=self.choice.named())
        super().__init__(name_of(function), WholeJets(), Function(function), rule, None)
        self.settled = signal is None and not logits
        if signal is None and background is not None:
            raise IRCError("background= needs signal= (--signal)")
        if not self.settled:
            self.options = repr((signal, background, logits, outputs))

    def _score(self, versions: Iterator[Jets]) -> Array:
        first = next(versions)
        outputs = self.inputs.through(self.model, chain([first], versions))
        if self.choice.signal is None and (len(first) >= ENOUGH_ROWS or not self.members):
            self._refuse_classes(outputs[0], first)
        if not self.settled:
            try:
                self.rule = self.choice.rule(self._examples(outputs[0], first), ensemble=True)
            except IRCError as error:
                raise IRCError(f"has no score yet: {error}") from None
            self.classes, self.settled = self.rule.classes, True
        scores = self.rule(outputs)
        self.members = scores.shape[2]
        return scores

    def _examples(self, outputs: Array, like: Jets) -> Array:
        """Its outputs for the reference jets, which are the same in every chunk; failing that, the given ones."""
        with suppress(Exception):
            examples = self.model(reference_jets(like))
            if np.isfinite(examples).all():
                return examples
        return outputs

    def _refuse_classes(self, outputs: Array, like: Jets) -> None:
        if outputs.shape[1] > 1 and are_classes(outputs if len(like) >= ENOUGH_ROWS else self._examples(outputs, like)):
            raise IRCError(
                f"returned the probabilities of {outputs.shape[1]} classes, not the scores of an ensemble; "
                "name the signal's column with irc.load_tagger(function, signal=...) (--signal)"
            )
