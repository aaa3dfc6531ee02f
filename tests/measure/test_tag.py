import numpy as np
import pytest
import toys
from scipy import special, stats

import coffea_irc as irc


def tag(signal, background, **options):
    scores = np.concatenate([signal, background])
    jets = toys.polar(np.ones((len(scores), 1)), 0.0, 0.0)
    return irc.tag(
        jets, lambda _, y: y, inputs={"y": scores}, labels=np.arange(len(scores)) < len(signal), **options
    ).summary()


@pytest.mark.parametrize("offset", [0, 12])  # at 12 the scores crowd within 1e-4 of 1
def test_auc_and_rejection_of_two_gaussians(offset):
    rng = np.random.default_rng(0)
    found = tag(*(special.expit(rng.normal(mean + offset, 1, 40_000)) for mean in (2, 0)))
    for entry, truth in ((found["auc"], stats.norm.cdf(2**0.5)), (found["rejection"]["0.5"], 1 / stats.norm.sf(2))):
        assert abs(entry["value"] - truth) < 3 * entry["error"] < 0.12 * truth


def test_errors_match_the_scatter():
    rng = np.random.default_rng(1)
    toy = [
        tag(*(special.expit(rng.normal(m, 1, 1500)) for m in (1, 0)), weights=rng.exponential(1, 3000))
        for _ in range(100)
    ]
    for entries in ([s["auc"] for s in toy], [s["rejection"]["0.5"] for s in toy]):
        assert np.std([e["value"] for e in entries]) == pytest.approx(np.mean([e["error"] for e in entries]), rel=0.2)


def test_scores_outside_the_range_give_no_auc():
    assert "score_range" in tag([5.0, 7.0], [2.0, 6.0])["notes"][0]
    assert tag([5.0, 7.0], [2.0, 6.0], score_range=(0, 10))["auc"]["value"] == 0.75
