"""From a model's outputs to the score. Outputs lie along the last axis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
from scipy.special import expit, logsumexp

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array

TINY = float(np.finfo(np.float32).smallest_subnormal)
SUM_TOLERANCES = (1e-4, 1e-2)  # of probabilities in float32, and in bfloat16
HUGE_LOGIT = 20  # an output that is always beyond this is more likely a mass
KINDS = ("probabilities", "logits")
Classes = Sequence[str | int] | str | int | None


@dataclass(frozen=True, slots=True)
class Rule:
    """S / (S + B) of the chosen outputs or, with none chosen, each output as it is; with ``logits``, ln(S / B).

    Attributes:
        gives_logits: Whether the model's outputs are logits rather than probabilities.
        sigmoid: Whether the score is the sigmoid of each output.
        classes: The names of the signal and background outputs.
    """

    signal: tuple[int, ...] = ()
    background: tuple[int, ...] = ()
    gives_logits: bool = True
    logits: bool = False
    sigmoid: bool = False
    classes: dict[str, list[str]] | None = None

    @property
    def key(self) -> tuple[object, ...]:
        """Its part of a tagger's digest."""
        return self.signal, self.background, self.gives_logits, self.logits

    def __call__(self, outputs: Array) -> Array:
        """The scores, in float64, where they do not saturate into ties."""
        used = outputs[..., self.signal + self.background] if self.signal else outputs
        if not self.gives_logits and (self.signal or self.logits) and _beyond_probabilities(used).any():
            raise IRCError('gives probabilities for only some jets; pass outputs="logits" (--outputs)')
        if self.signal:
            logs = outputs if self.gives_logits else np.log(np.maximum(outputs, TINY))
            odds = logsumexp(logs[..., self.signal], axis=-1) - logsumexp(logs[..., self.background], axis=-1)
            return (odds if self.logits else expit(odds))[..., None]
        if self.logits and not self.gives_logits:
            return np.log(np.maximum(outputs, TINY) / np.maximum(1 - outputs, 2.0**-25))
        return expit(outputs) if self.sigmoid else outputs


@dataclass(frozen=True, slots=True)
class Choice:
    """What the user has said of a model's outputs; see :func:`coffea_irc.load_tagger`."""

    signal: Classes = None
    background: Classes = None
    logits: bool = False
    outputs: str | None = None
    output: str | int | None = None

    def __post_init__(self) -> None:
        if self.outputs not in (None, *KINDS):
            raise IRCError(f"outputs must be one of {KINDS}, not {self.outputs!r}")

    @property
    def key(self) -> tuple[object, ...]:
        """Its part of a tagger's digest."""
        return _listed(self.signal), _listed(self.background), self.logits, self.outputs, self.output

    @property
    def width(self) -> int:
        """The fewest columns of an output that has the chosen classes."""
        numbers = [int(c) for c in _listed(self.signal) + _listed(self.background) if c.isdigit()]
        return 1 if self.signal is None else max([1, *numbers]) + 1

    def named(self) -> dict[str, list[str]] | None:
        """The classes, if they were given by name."""
        signal, background = _listed(self.signal), _listed(self.background)
        return {"signal": signal, "background": background} if signal and not signal[0].isdigit() else None

    def rule(self, examples: Array, names: Sequence[str] = (), *, ensemble: bool = False, linear: bool = False) -> Rule:
        """Settled once, from the model's outputs for fixed ``examples``, so that every chunk is treated alike.

        ``ensemble`` lets several outputs, with no class chosen, be scores of their own. ``linear`` ones come straight
        from a linear layer.
        """
        width = examples.shape[1]
        if width == 1 or (ensemble and self.signal is None):
            unbounded = (linear and self.logits) or not is_share(examples)
            gives_logits = self.outputs == "logits" if self.outputs else unbounded
            return Rule(gives_logits=gives_logits, logits=self.logits, classes=self.named())
        is_named = len(names) == width
        names = list(names) if is_named else [str(i) for i in range(width)]
        if self.signal is None:
            raise IRCError(
                f"the model has the classes {', '.join(names)}; "
                "pass signal=[...] and background=[...] (--signal, --background)"
            )
        signal, background = _indices(self.signal, names), _indices(self.background, names)
        if (examples >= 0).all() and np.allclose(examples.sum(axis=1), 100, rtol=SUM_TOLERANCES[0]):
            raise IRCError("the outputs add up to 100, as if in per cent; divide them by that")
        chosen = signal + background
        block = _probabilities(examples, chosen)
        if self.background is None:
            of_logs = _probabilities(np.exp(examples.clip(None, 1)), chosen)
            background = tuple(
                i for i in block or of_logs or self._all(examples, names, signal, linear) if i not in signal
            )
        if not signal or not background or set(signal) & set(background):
            raise IRCError("signal and background must each name at least one class, and share none")
        used = examples[:, signal + background]
        if is_share(used) and not (self.outputs or block or linear):
            raise IRCError(
                "the chosen outputs lie between 0 and 1 but do not add up to 1; "
                'pass outputs="probabilities" or outputs="logits" (--outputs)'
            )
        classes = {"signal": [names[i] for i in signal], "background": [names[i] for i in background]}
        gives_logits = self.outputs == "logits" if self.outputs else not block
        return Rule(signal, background, gives_logits, self.logits, classes=classes if is_named or width > 2 else None)

    def _all(self, examples: Array, names: list[str], signal: tuple[int, ...], linear: bool) -> range:
        """All outputs, unless their names or their sizes suggest that some of them are no classes."""
        marked = [name.startswith(("label_", "prob")) for name in names]
        beyond = np.count_nonzero(_beyond_probabilities(examples), axis=0) > 0
        only_others = beyond.any() and not beyond[list(signal)].any() and not linear
        unlike = only_others or abs(examples).min(axis=0).max() > HUGE_LOGIT
        if (any(marked) and not all(marked)) or (unlike and not self.outputs and not all(marked)):
            raise IRCError(
                f"not all of the outputs {', '.join(names)} look like classes; pass background=[...] (--background), "
                'or outputs="logits" if they all are'
            )
        return range(len(names))


def are_classes(outputs: Array) -> bool:
    """Whether the columns of ``(jets, outputs)`` are the probabilities of classes, or their logarithms."""
    if outputs.shape[1] < 2 or not np.isfinite(outputs).all() or not np.ptp(outputs, axis=1).any():
        return False
    shares = np.exp(outputs) if outputs.max() <= 0 else outputs
    # Members of an ensemble that barely move could add up to 1 by chance; classes make up for each other's changes.
    total = shares.sum(axis=1)
    steady = np.ptp(total) <= 0.2 * np.ptp(shares, axis=0).max() + 1e-6
    return bool(steady and not _beyond_probabilities(shares).any() and abs(total - 1).max() < SUM_TOLERANCES[-1])


def _beyond_probabilities(outputs: Array) -> Array:
    return (outputs < 0) | (outputs > 1 + 1e-6)


def is_share(outputs: Array) -> bool:
    """Whether all lie between 0 and 1."""
    return not _beyond_probabilities(outputs).any()


def _probabilities(examples: Array, chosen: tuple[int, ...]) -> range:
    """The widest run of outputs that holds the chosen ones and adds up to 1; regressions may lie beside it."""
    bad = np.flatnonzero(_beyond_probabilities(examples).any(axis=0))
    low, high = min(chosen, default=0), max(chosen, default=0)
    if ((bad >= low) & (bad <= high)).any():
        return range(0)
    starts = np.arange(bad[bad < low].max(initial=-1) + 1, low + 1)
    stops = np.arange(high + 1, bad[bad > high].min(initial=examples.shape[1]) + 1)
    running = np.pad(np.cumsum(examples.clip(0, 1), axis=1), ((0, 0), (1, 0)))
    miss = abs(running[:, None, stops] - running[:, starts, None] - 1).max(axis=0)
    for tolerance in SUM_TOLERANCES:
        runs = [range(starts[i], stops[j]) for i, j in np.argwhere(miss < tolerance)]
        if runs and len(widest := max(runs, key=len)) > 1:
            return widest
    return range(0)


def _listed(classes: Classes) -> list[str]:
    return [] if classes is None else [str(c) for c in np.atleast_1d(np.array(classes, object))]


def _indices(classes: Classes, names: list[str]) -> tuple[int, ...]:
    known = {key: i for i, name in enumerate(names) for key in (str(i), name.removeprefix("label_"), name)}
    found: set[int] = set()
    for wanted in _listed(classes):
        matching = {known[wanted]} if wanted in known else {i for k, i in known.items() if fnmatchcase(k, wanted)}
        if not matching:
            raise IRCError(f"the model has no class {wanted!r}; choose among {', '.join(names)}")
        found |= matching
    return tuple(sorted(found))
