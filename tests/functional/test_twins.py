"""Sites that are listed more than once count once."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import log_loss

import splinefast as sf
from reference_curves import sites

Logit = sf.SpatialFunctionalLogit


@pytest.mark.parametrize("has_coords", [False, True])
def test_copies_change_nothing(has_coords):
    curves, y, coords = sites(100)
    data = (curves, y, coords) if has_coords else (curves, y)
    once, thrice = (
        Logit().fit(*(own[np.tile(np.arange(40), times)] for own in data)) for times in (1, 3)
    )
    assert once.n_sites_ == thrice.n_sites_ == 40
    assert_array_equal(thrice.predict_proba(curves, coords), once.predict_proba(curves, coords))


def test_new_measurements_at_the_same_places_give_the_same_loss():
    losses = []
    for seed in range(5):
        curves, y, coords = sites(340, seed=seed)
        rows = np.arange(40).repeat(3)
        again = curves[rows] + 0.3 * np.random.default_rng(seed).standard_normal((120, 2, 24))
        models = (
            Logit().fit(curves[:40], y[:40], coords[:40]),
            Logit().fit(again, y[rows], coords[rows]),
        )
        assert models[1].n_sites_ == 40
        losses.append(
            [log_loss(y[40:], own.predict_proba(curves[40:], coords[40:])) for own in models]
        )
    # The median, as the new noise can tip the choice of a field or a count either way.
    assert np.median(np.abs(np.diff(losses))) < 0.02


def test_a_wrong_label_is_a_site_of_its_own():
    curves, y, coords = (own.repeat(3, axis=0) for own in sites(40))
    y[0] = (y[0] + 1) % 3
    assert Logit(2).fit(curves, y, coords).n_sites_ == 41


def test_chance_agreement_makes_no_twins():
    curves, y, coords = sites(classes=2)
    assert Logit(2).fit(curves, y, coords[:30].repeat(2, axis=0)).n_sites_ == 60
    assert Logit(2).fit(curves, y, coords[y]).n_sites_ == 60
    curves[:40], y[:40] = np.nan, 0
    assert Logit(2).fit(curves, y, coords).n_sites_ == 60
