import awkward as ak
import numpy as np
import pytest
import toys

import coffea_irc as irc

SIZES = [(1, 1), (2, 2), (3, 60)]
IMAGINGS = [irc.Imaging(), irc.Imaging(bilinear=True, softening=0.05)]


def textbook_image(jet):
    w = np.array(jet.E / ak.sum(jet.E))
    eta, phi = np.array(jet.eta), np.array(jet.deltaphi(ak.sum(jet, axis=0)))
    eta, phi = eta - w @ eta, phi - w @ phi
    theta = np.arctan2(w @ (phi / np.hypot(eta, phi)), w @ (eta / np.hypot(eta, phi)))
    turned = (eta + 1j * phi) * np.exp(-1j * theta)
    return np.histogram2d(turned.real, turned.imag, 30, [(-1.5, 1.5)] * 2, weights=w)[0]


def test_against_the_formulas():
    jets = toys.random_jets(25)
    np.testing.assert_allclose(irc.jet_image(jets), [textbook_image(jet) for jet in jets], atol=1e-12)


@pytest.mark.parametrize("imaging", IMAGINGS)
@pytest.mark.parametrize("sizes", SIZES)
def test_order_rotation_and_an_exact_split_change_nothing(sizes, imaging):
    jets, rng = toys.random_jets(500, sizes, seed=1), np.random.default_rng(2)
    order = ak.argsort(ak.unflatten(rng.random(ak.count(jets.px)), ak.num(jets)))
    onto_pi = np.pi - ak.sum(jets, axis=1).phi
    share = rng.uniform(0.05, 0.95, len(jets))
    split = ak.concatenate(
        [toys.cartesian(part) for part in (jets[:, :1] * share, jets[:, :1] * (1 - share), jets[:, 1:])], axis=1
    )
    image = irc.jet_image(jets, imaging)
    for other in (jets[order], jets.rotateZ(rng.uniform(0, 7, len(jets))), jets.rotateZ(onto_pi), split):
        np.testing.assert_allclose(irc.jet_image(other, imaging), image, atol=1e-9)


def test_particles_outside_are_lost_and_the_rest_not_renormalised():
    image = irc.jet_image(toys.polar([[99.0, 1.0]], 0.0, [[0.0, 2.0]]))
    assert image.sum() == pytest.approx(0.99)


def test_bilinear_images_keep_the_energy_and_its_centre():
    images = irc.jet_image(toys.random_jets(50, (3, 10)), IMAGINGS[1])
    np.testing.assert_allclose(images.sum(axis=(1, 2)), 1)
    np.testing.assert_allclose(images.sum(axis=2) @ (np.arange(30) - 14.5), 0, atol=1e-9)
