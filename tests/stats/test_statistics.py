import numpy as np
import pytest
import toys
from scipy import stats

import coffea_irc as irc
from coffea_irc.stats import extrapolation, quantiles, repeats, shares


@pytest.mark.parametrize("entries", [100, 3000])
def test_the_extrapolations_intervals_cover(entries):
    """Exponential changes whose 90% quantile is a known cubic."""
    rng, x = np.random.default_rng(1), np.linspace(0.5, 11.5, 12)
    truth = 0.05 + 0.02 * x - 0.002 * x**2 + 1e-4 * x**3
    edges = quantiles.log_edges((-6, 3, 16))
    chances = np.diff(1 - np.exp(-np.log(10) * np.array([0, *edges, np.inf]) / truth[:, None]))
    counts = rng.poisson(entries * chances, (1500, *chances.shape)).astype(float)
    widths = zip(*quantiles.width(counts, counts, edges), strict=True)
    fits = [extrapolation.extrapolate(x, w[None], e[None]) for w, e in widths]
    pulls = np.array([abs(fit["value"] - 0.05) / fit["error"] for fit in fits])
    assert np.mean(pulls < 1) == pytest.approx(0.68, abs=0.05)
    assert np.mean(pulls < 1.96) == pytest.approx(0.95, abs=0.025)


def test_members_do_not_average_the_error_down():
    x = np.arange(1.0, 9)
    y, errors = 0.1 + 0.01 * x, np.full(8, 0.01)
    design = np.vander(x, 4) / 0.01
    one = np.sqrt(np.linalg.inv(design.T @ design)[-1, -1])
    shifts = np.linspace(-0.02, 0.02, 20)
    many = extrapolation.extrapolate(x, y + shifts[:, None], np.tile(errors, (20, 1)))
    expected = {"value": 0.1, "extrapolation_error": one, "training_spread": shifts.std(ddof=1)}
    expected["error"] = np.hypot(one, shifts.std(ddof=1))
    assert {key: many[key] for key in expected} == pytest.approx(expected)


def test_the_error_of_a_width_covers():
    rng = np.random.default_rng(0)
    widths, errors = quantiles.width_of(1e-7 * rng.exponential(size=(400, 500)), rng.uniform(0.5, 1, 500))
    toys.assert_covers([{"value": w, "error": e} for w, e in zip(widths, errors, strict=True)], 1e-7 * np.log(10))


@pytest.mark.parametrize("expected", [0.5, 2, 5, 50])
def test_the_error_of_a_rare_share_covers(expected):
    counts = np.random.default_rng(0).binomial(500, expected / 500, 400)
    found = [shares.average(cells := np.array([[500.0 - k, k]]), cells, [0, 1]) for k in counts]
    covered = np.mean([abs(entry["value"] - expected / 500) < entry["error"] for entry in found])
    assert covered > 0.6 and (covered < 0.78 or expected < 5)


@pytest.mark.parametrize("move", ["shift", "noise", "rare"])
@pytest.mark.parametrize("others", [0, 1000])
def test_the_rank_shifts_error_covers(move, others):
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        x = rng.normal(size=300)
        change = {"shift": 0.1, "noise": rng.normal(0, 0.2, 300), "rare": rng.normal(0, 1e-3, 300)}[move]
        found.append(irc.rank_shift(x, x + change, np.append(x, rng.normal(size=others))))
    truth = {"shift": stats.norm.cdf(0.1 / 2**0.5) - 0.5, "noise": np.arctan(0.2 / 2**0.5) / np.pi}
    truth["rare"] = np.arctan(1e-3 / 2**0.5) / np.pi
    toys.assert_covers([{"value": v, "error": e} for v, e in found], truth[move], 0.15)


def test_ranks_with_ties_and_without_a_move():
    assert irc.rank_shift([1, 1, 2, 3], [2, 1, 2, 3])[0] == pytest.approx((0.5 + 0.5) / 3 / 4)
    assert irc.rank_shift(np.arange(50.0), np.arange(50) + 1e-12)[0] == 0


def test_the_false_alarm_rate_at_its_worst():
    """Changes of one size, whose signs alone are random."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (3, 20_000, 60))
    repeated = repeats.agrees(signs[0], signs[1]) & repeats.agrees(signs[0], signs[2])
    leads = np.array([repeats.lead(np.ones(60), row).steps for row in repeated])
    np.testing.assert_allclose([np.mean(leads >= k) for k in (1, 2, 3, 4)], 3.0 ** -np.arange(1, 5), rtol=0.15)
    assert np.mean(leads >= repeats.needed()) < 1e-3 and 3.0 ** -repeats.needed(20) * 20 < 1e-3
