"""A tagger in three parts: the inputs that jets become, a model, and the rule that makes a score of its outputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.settings import LOGIT_RANGE
from coffea_irc.taggers.base import Tagger, blamed
from coffea_irc.taggers.rule import Rule


class Model(ABC):
    """It travels with every chunk, so it holds only bytes and arrays; ``engines.cache`` keeps what is built of them."""

    code: Sequence[Callable[..., Any]] = ()

    @property
    def device(self) -> str:
        """Where it runs in this process."""
        return "CPU"

    @abstractmethod
    def __call__(self, batch: Any) -> Array:
        """``(jets, outputs)`` in float64, for a batch of at least one jet in the form of its inputs."""


class Inputs(ABC):
    """One form of input."""

    columns: Collection[str] | None = ()
    intrinsic: Collection[str] = ()
    code: Sequence[Callable[..., Any]] = ()

    def check(self, jets: Jets) -> None:  # noqa: B027
        """See :meth:`Tagger.check`."""

    @abstractmethod
    def through(self, model: Model, versions: Iterator[Jets]) -> Array:
        """``(versions, jets, outputs)``. Versions of a jet that give the same input may be run once."""


class Composed(Tagger):
    """Inputs, a model and a score rule."""

    def __init__(self, name: str, inputs: Inputs, model: Model, rule: Rule, digest: str | None) -> None:
        self.name, self.inputs, self.model, self.rule, self._digest = name, inputs, model, rule, digest
        self.columns, self.intrinsic, self.classes = inputs.columns, inputs.intrinsic, rule.classes
        if rule.logits:
            self.score_range, self.logits = LOGIT_RANGE, True

    @property
    def digest(self) -> str | None:  # type: ignore[override]
        """Of everything that decides the scores, but for the user's code."""
        return self._digest

    @property
    def device(self) -> str:
        """Where the scores are computed in this process."""
        return self.model.device

    @property
    def code(self) -> Sequence[Callable[..., Any]]:
        """The user's own functions that it runs."""
        return [*self.inputs.code, *self.model.code]

    def check(self, jets: Jets) -> None:
        """That of its inputs."""
        blamed(self.name, lambda: self.inputs.check(jets))

    def _score(self, versions: Iterator[Jets]) -> Array:
        return self.rule(self.inputs.through(self.model, versions))
