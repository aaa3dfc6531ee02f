"""Which of a model's several outputs holds the score. The others may be regressions, embeddings or further heads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit, softmax

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.taggers.rule import HUGE_LOGIT, Choice, are_classes, is_share

WIDER, EMBEDDING = 4, 16  # an embedding is so many times as wide as the classes, and usually this wide at least


def chosen(choice: Choice, examples: Mapping[str, Array], classes: Sequence[str] = ()) -> str:
    """The one that the user has named; else the only one beside which no other could be meant, on fixed jets."""
    names = list(examples)
    if choice.output is not None:
        found = [name for name in names if name == str(choice.output)]
        found = found or [name for i, name in enumerate(names) if str(i) == str(choice.output)]
    else:
        found = names = [name for name in names if examples[name].shape[1] == len(classes)] or names
        if len(names) > 1:
            found = [name for name in names if _fits(choice, examples[name])]
            found = [
                name
                for name in found
                if all(_is_aside(examples[x], examples[name], name == names[0]) for x in names if x != name)
            ]
    if len(found) != 1:
        listed = ", ".join(f"{name} (jets, {values.shape[1]})" for name, values in examples.items())
        raise IRCError(f"the model has the outputs {listed}; name the one with the score with output= (--output)")
    return found[0]


def _fits(choice: Choice, output: Array) -> bool:
    return output.shape[1] == 1 if choice.signal is None else output.shape[1] >= choice.width


def _is_aside(other: Array, score: Array, is_first: bool) -> bool:
    """Whether ``other`` is plainly not what the user wants, beside ``score``."""
    width, is_single = score.shape[1], score.shape[1] == 1
    is_probability = is_share(score) if is_single else are_classes(score)
    if other.shape == score.shape and np.allclose(expit(other) if is_single else softmax(other, 1), score, 0, 1e-2):
        return True  # its logits
    if other.shape[1] == 1:  # a regression
        is_huge = abs(other).min() > HUGE_LOGIT
        return (is_huge and abs(score).min() <= HUGE_LOGIT) or (is_first and not is_single)
    if other.shape[1] < WIDER * max(width, 2) or are_classes(other):
        return False
    is_wide = other.shape[1] >= EMBEDDING
    return (is_wide or not is_single) if is_first else (is_wide and is_probability)
