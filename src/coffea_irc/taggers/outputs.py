"""From a model's outputs to one score."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array

TINY = float(np.finfo(np.float32).smallest_subnormal)
Classes = Sequence[str | int] | str | int | None


@dataclass(frozen=True, slots=True)
class Score:
    """S / (S + B) of a multi-class model, or a single output as it is; with ``logits``, ln(S / B)."""

    signal: tuple[int, ...]
    background: tuple[int, ...]
    gives_logits: bool
    logits: bool

    @staticmethod
    def of(examples: Array, names: Sequence[str], signal: Classes, background: Classes, logits: bool) -> Score:
        """Settled once, from the model's outputs for fixed ``examples``, so that every chunk is treated alike."""
        width = examples.shape[1]
        gives_logits = bool(np.any((examples < 0) | (examples > 1 + 1e-6)))
        if width == 1:
            return Score((), (), gives_logits, logits)
        names = list(names) if len(names) == width else [str(i) for i in range(width)]
        if signal is None:
            raise IRCError(
                f"the model has the classes {', '.join(names)}; "
                "pass signal=[...] and background=[...] (--signal, --background)"
            )
        chosen = _indices(signal, names)
        others = (
            tuple(i for i in range(width) if i not in chosen) if background is None else _indices(background, names)
        )
        if not chosen or not others or set(chosen) & set(others):
            raise IRCError("signal and background must each name at least one class, and share none")
        return Score(chosen, others, gives_logits, logits)

    def __call__(self, outputs: Array) -> Array:
        """``(n, 1)``."""
        if not self.signal:
            if self.logits and not self.gives_logits:
                return np.log(np.maximum(outputs, TINY) / np.maximum(1 - outputs, 2.0**-25))
            return outputs
        logs = outputs if self.gives_logits else np.log(np.maximum(outputs, TINY))
        odds = (logsumexp(logs[:, self.signal], axis=1) - logsumexp(logs[:, self.background], axis=1))[:, None]
        return odds if self.logits else expit(odds)


def _indices(classes: Classes, names: list[str]) -> tuple[int, ...]:
    known = {key: i for i, name in enumerate(names) for key in (str(i), name.removeprefix("label_"), name)}
    asked = [str(c) for c in ([classes] if isinstance(classes, str | int) else classes or ())]
    if unknown := [c for c in asked if c not in known]:
        raise IRCError(f"the model has no class {unknown[0]!r}; choose among {', '.join(names)}")
    return tuple(sorted({known[c] for c in asked}))
