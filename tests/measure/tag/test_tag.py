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


@pytest.mark.parametrize(("centre", "width"), [(0.5, 1e-9), (-40, 25), (1e12, 1), (0, 1e-30), (1, 1e-8)])
@pytest.mark.parametrize("n", [300, 20_000])
def test_the_auc_is_right_in_any_units(centre, width, n):
    signal, background = centre + width * (np.random.default_rng(0).normal(size=(2, n)) + np.array([[1.5], [0]]))
    found = tag(signal, background)
    assert found["auc"]["value"] == pytest.approx(stats.mannwhitneyu(signal, background)[0] / n**2, abs=2e-5)
    for efficiency, entry in found["rejection"].items():
        mistag = np.mean(background > np.quantile(signal, 1 - float(efficiency)))
        assert 1 / entry["value"] == pytest.approx(mistag, abs=max(1.5 / n, 3e-4))


def test_cells_do_not_depend_on_the_chunking():
    rng = np.random.default_rng(0)
    y, label = special.expit(rng.normal(0, 9, 30_000)), rng.integers(2, size=30_000)

    def part(rows):
        jets = toys.polar(np.ones((len(y[rows]), 1)), 0.0, 0.0)
        return irc.tag(jets, lambda _, y: y, inputs={"y": y[rows]}, labels=label[rows])

    whole, parts = part(slice(None)), sum(part(slice(i, None, 7)) for i in range(7))
    assert whole.tables["cells"]["shift"][0] > 0
    for name, column in whole.tables["cells"].items():
        np.testing.assert_array_equal(column, parts.tables["cells"][name])


def test_ties_count_half_and_perfection_has_an_error():
    assert tag([1.0, 2, 2], [2.0, 0, 0])["auc"]["value"] == pytest.approx(7 / 9)
    assert tag([3.0, 4], [1.0, 2])["auc"] == {"value": 1, "error": 0.25, "members": [1]}


def test_counts_and_shares_near_the_threshold():
    rng = np.random.default_rng(0)
    y, w = rng.random(3000), rng.uniform(-0.2, 1, 3000)
    found = tag(y[:1000], y[1000:], weights=w, threshold=0.3)
    assert found["jets"] == {"unlabelled": 0, "background": 2000, "signal": 1000}
    for name, rows in (("signal", slice(1000)), ("background", slice(1000, None))):
        for margin, entry in found["threshold"]["share_within"][name].items():
            assert entry == pytest.approx(toys.share(abs(y[rows] - 0.3) < float(margin), w[rows]))
    assert tag(y[:9] + 5, y[9:20] + 5)["threshold"]["share_within"]["signal"]["0.02"]["value"] is None


def test_weights_that_cancel_give_no_auc():
    y = np.random.default_rng(0).random(200)
    found = tag(y[:100], y[100:], weights=np.resize([1.0, -0.999], 200))
    assert found["auc"] is None and "cancel" in found["notes"][0]


def test_labels_mean_the_same_in_every_chunk(particles):
    jets, label = particles.constituents[:200], particles.label.to_numpy()[:200]
    expected = irc.tag(jets, "tau32", labels=label).summary()["auc"]
    assert expected["value"] > 0.8

    def auc(labels, **options):
        parts = (irc.tag(jets[labels == value], "tau32", labels=value, **options) for value in np.unique(labels))
        return sum(parts).summary()["auc"]

    assert auc(2 * label - 1) == expected
    assert auc(label + 1) is None  # a 1 among 1 and 2 is not known to be the signal
    assert auc(label + 1, signal_jets=2) == expected
    rest = np.where(np.arange(200) < 100, label, -1)
    assert auc(rest) == irc.tag(jets[:100], "tau32", labels=label[:100]).summary()["auc"]


def test_logits_of_two_classes_are_no_ensemble(particles):
    def logits(jets):
        return np.stack([0.3 - toys.spread(jets), 2 * toys.spread(jets)], axis=1)

    summary = irc.tag(particles[:600], logits).summary()
    assert summary["auc"] is None and "opposite" in summary["notes"][0]
    expected = irc.tag(particles[:600], toys.spread).summary()["auc"]["value"]
    assert irc.tag(particles[:600], irc.load_tagger(logits, signal=1)).summary()["auc"]["value"] == pytest.approx(
        expected
    )
