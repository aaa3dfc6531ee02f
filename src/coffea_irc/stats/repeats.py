"""The test behind the verdict: a fault repeats when a jet is nudged, and a rounding error is drawn anew.

Rounding is as likely to raise a score as to lower it, so its change has the same sign in two further copies of a jet
one time in four at most. Go down the jets by the size of their change, and count +1 for a repeat and -1 for a miss.
Under rounding this is a gambler's walk with odds of 1 to 3, which ever gets ``k`` ahead with a chance of ``3 ** -k``.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from coffea_irc.core.jets import Array

COPIES = (1, 2)
PRECISIONS = (8, 11, 24)  # bits of bfloat16, float16 and float32
AGREEMENT = 0.7  # the smaller of two changes over the larger
FALSE_ALARM = 1e-3


@dataclass(frozen=True, slots=True)
class Lead:
    """How far repeats get ahead of misses, and the size of change down to which they are counted for that."""

    steps: int
    size: float


def agrees(change: Array, other: Array) -> Array:
    """Whether two changes have one sign and much the same size."""
    small, large = np.minimum(abs(change), abs(other)), np.maximum(abs(change), abs(other))
    return (np.sign(change) == np.sign(other)) & (small > AGREEMENT * large)


def lead(sizes: Array, repeats: Array) -> Lead:
    """The highest point of the walk. Jets of equal size must come in random order."""
    order = np.argsort(-sizes, kind="stable")
    walk = np.cumsum(np.where(repeats[order], 1, -1))
    if not len(walk) or walk.max() <= 0:
        return Lead(0, np.inf)
    return Lead(int(walk.max()), float(sizes[order[walk.argmax()]]))


def leans(signs: Array) -> bool:
    """Whether +1 is more frequent than -1, beyond chance."""
    return bool(bdtr(np.count_nonzero(signs < 0), np.count_nonzero(signs), 0.5) < FALSE_ALARM)


def rounding_step(scores: Array) -> float:
    """The typical distance between neighbouring values of the narrowest float type that holds the scores."""
    scores = scores[scores % 1 != 0]  # a whole number fits any type
    mantissa, exponent = np.frexp(scores)
    bits = np.select([np.ldexp(mantissa, n) % 1 == 0 for n in PRECISIONS], PRECISIONS, 53)
    return float(np.median(np.ldexp(1.0, exponent - bits))) if len(scores) else 0.0


def needed(tests: int = 1) -> int:
    """The lead that rounding reaches in any of so many ``tests`` with a chance below ``FALSE_ALARM``."""
    return math.ceil(math.log(tests / FALSE_ALARM, 3))
