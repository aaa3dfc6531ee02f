"""Delta(0): the width extrapolated to a gluon that is exactly soft or collinear."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc

from coffea_irc.core.jets import Array

DEGREE = 3  # the paper's


@dataclass(frozen=True, slots=True)
class Fit:
    """A polynomial through one member's widths; its first coefficient is Delta(0)."""

    coefficients: Array
    error: float
    chi2: float
    ndf: int


def fit(x: Array, y: Array, errors: Array, degree: int = DEGREE) -> Fit | None:
    """Weighted least squares through the points that exist, or None unless there are more of them than parameters."""
    good = np.isfinite(y) & np.isfinite(errors)
    x, y, errors = x[good], y[good], errors[good]
    if len(x) < degree + 2:
        return None
    if not y.any():
        return Fit(np.zeros(degree + 1), 0.0, 0.0, len(x) - degree - 1)
    errors = np.maximum(errors, 1e-4 * y.max())  # a width of exactly zero has no error, and would take all the weight
    unit = abs(x).max()
    highest_first, covariance = np.polyfit(x / unit, y, degree, w=1 / errors, cov="unscaled")
    chi2, ndf = float(np.sum(((np.polyval(highest_first, x / unit) - y) / errors) ** 2)), len(x) - degree - 1
    # Where the polynomial does not describe the points, its error grows until it does.
    inflation = np.sqrt(chi2 / ndf) if chdtrc(ndf, chi2) < 0.05 else 1.0
    coefficients = highest_first[::-1] / unit ** np.arange(degree + 1)
    return Fit(coefficients, float(np.sqrt(covariance[-1, -1]) * inflation), chi2, ndf)


def extrapolate(x: Array, widths: Array, errors: Array, degree: int = DEGREE) -> dict[str, Any] | None:
    """Delta(0) of an ensemble, from ``(members, points)``; None unless at least half of the members have a fit.

    All members see the same events, so the extrapolation error is their typical one and does not average down.
    """
    each = [fit(x, *member, degree) for member in zip(widths, errors, strict=True)]
    fits = [f for f in each if f is not None]
    if 2 * len(fits) < len(each):
        return None
    values = np.array([f.coefficients[0] for f in fits])
    extrapolation = np.sqrt(np.mean([f.error**2 for f in fits]))
    spread = values.std(ddof=1) if len(fits) > 1 else 0.0
    return {
        "value": values.mean(),
        "error": np.hypot(extrapolation, spread),
        "extrapolation_error": extrapolation,
        "training_spread": spread,
        "coefficients": np.mean([f.coefficients for f in fits], axis=0),
        "chi2": [f and f.chi2 for f in each],
        "ndf": [f and f.ndf for f in each],
    }


def with_variations(x: Array, widths: Array, errors: Array) -> dict[str, Any] | None:
    """The cubic fit's Delta(0), and how it moves with the degree and the range."""
    nominal = extrapolate(x, widths, errors)
    if nominal is None:
        return None
    lower, later = slice(0, max(2 * len(x) // 3, DEGREE + 2)), slice(1, None)
    others = {
        "quadratic": extrapolate(x, widths, errors, 2),
        "quartic": extrapolate(x, widths, errors, 4),
        "lower_bins_only": extrapolate(x[lower], widths[:, lower], errors[:, lower]),
        "without_first_bin": extrapolate(x[later], widths[:, later], errors[:, later]),
    }
    return nominal | {"variations": {k: v and {"value": v["value"], "error": v["error"]} for k, v in others.items()}}
