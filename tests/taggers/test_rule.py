"""What a model's outputs mean."""

import numpy as np
import pytest
import toys
from scipy.special import expit, log_softmax, logit, softmax

import coffea_irc as irc

JETS = toys.random_jets(30)


def logits(jets):
    return toys.spread(jets).to_numpy()[:, None] * [3, -2, 5]


FORMS = {
    "logits": logits,
    "probabilities": lambda jets: softmax(logits(jets), axis=1),
    "half precision": lambda jets: softmax(logits(jets), axis=1).astype("f2"),
    "log-probabilities": lambda jets: log_softmax(logits(jets), axis=1),
}


@pytest.mark.parametrize("form", FORMS)
def test_classes_give_one_score_in_any_form(form):
    x = logits(JETS)
    np.testing.assert_allclose(
        irc.load_tagger(FORMS[form], signal=2, background=[0])(JETS)[:, 0], expit(x[:, 2] - x[:, 0]), atol=1e-3
    )
    odds = irc.load_tagger(FORMS[form], signal=[0, 1], logits=True)(JETS)[:, 0]
    np.testing.assert_allclose(odds, np.logaddexp(x[:, 0], x[:, 1]) - x[:, 2], atol=2e-3)


@pytest.mark.parametrize("jets", [1, 30])
@pytest.mark.parametrize("form", list(FORMS)[1:])
def test_probabilities_are_no_ensemble(form, jets):
    with pytest.raises(irc.IRCError, match=r"3 classes.*signal="):
        irc.tag(JETS[:jets], FORMS[form])


def test_an_ensemble_near_one_half_is_one():
    assert irc.load_tagger(lambda jets: 0.5 + 1e-3 * logits(jets)[:, ::2])(JETS).shape == (30, 2)


@pytest.mark.parametrize("regression", [0.3, 170.0])
def test_a_regression_is_no_class(regression):
    def model(jets):
        return np.pad(FORMS["probabilities"](jets), ((0, 0), (0, 2)), constant_values=regression)

    np.testing.assert_allclose(irc.load_tagger(model, signal=1)(JETS)[:, 0], model(JETS)[:, 1])


def test_what_could_be_either_is_asked():
    def model(jets):
        return expit(logits(jets))

    with pytest.raises(irc.IRCError, match="outputs="):
        irc.load_tagger(model, signal=0)(JETS)
    y = model(JETS)
    np.testing.assert_allclose(
        irc.load_tagger(model, signal=0, outputs="probabilities")(JETS)[:, 0], y[:, 0] / y.sum(axis=1)
    )
    np.testing.assert_allclose(irc.load_tagger(model, signal=0, outputs="logits")(JETS)[:, 0], softmax(y, axis=1)[:, 0])


def test_logits_of_a_single_probability():
    np.testing.assert_allclose(
        irc.load_tagger(toys.spread, logits=True)(JETS)[:, 0], logit(toys.spread(JETS).to_numpy())
    )


def test_a_mass_beside_other_outputs_is_never_softmaxed():
    def with_mass(form):
        return lambda jets: np.column_stack([form(jets), toys.mass(jets)])

    found = irc.load_tagger(with_mass(FORMS["log-probabilities"]), signal=1)(JETS)[:, 0]
    np.testing.assert_allclose(found, FORMS["probabilities"](JETS)[:, 1])
    for form in (toys.spread, logits):
        with pytest.raises(irc.IRCError, match="background="):
            irc.load_tagger(with_mass(form), signal=0)(JETS)
    with pytest.raises(irc.IRCError, match="100"):
        irc.load_tagger(lambda jets: 100 * FORMS["probabilities"](jets), signal=0)(JETS)
