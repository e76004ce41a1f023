import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import splinefast as sf
from reference_curves import sites

# Mathtext would fail on the second, and a legend would hide the first.
CLASSES = np.array(["_low", r"a $\x{ $", "top"])


@pytest.fixture(scope="module")
def model():
    curves, y, coords = sites(90)
    return sf.SpatialFunctionalLogit(2).fit(curves, CLASSES[y], coords)


def legend_texts(ax):
    ax.figure.draw_without_rendering()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_components_on_a_new_figure(model):
    panels = model.plot_components(names=CLASSES[:2])
    assert len(legend_texts(panels[0])) == 2
    assert panels[1].get_ylabel() == CLASSES[1]
    assert_array_equal(panels[1].lines[2].get_ydata(), model.fpca_.components_[1, 1])
    pyplot.close(panels[0].figure)


def test_coefficients_on_given_axes(model):
    axes = Figure().subplots(2)
    assert model.plot_coefficients(ax=axes) == list(axes)
    assert legend_texts(axes[0]) == list(CLASSES[:2])
    assert_array_equal(axes[1].lines[1].get_ydata(), model.coef_curves_[0, 1])
    with pytest.raises(ValueError, match="ax must hold 2 axes"):
        model.plot_coefficients(ax=axes[0])
    with pytest.raises(ValueError, match="names must hold 2 names"):
        model.plot_coefficients(names=["one"])


def test_class_map_shows_the_prediction_for_average_curves(model):
    ax = model.plot_class_map(ax=Figure().subplots())
    assert legend_texts(ax) == list(CLASSES)
    assert sum(len(points.get_offsets()) for points in ax.collections) == 90
    left, right, bottom, top = ax.images[0].get_extent()
    pixels = ax.images[0].get_array()
    along_bottom = np.c_[np.linspace(left, right, len(pixels)), np.full(len(pixels), bottom)]
    best = (model.intercept_ + model.predict_field(along_bottom)).argmax(axis=1)
    assert top > bottom
    assert_allclose(pixels[0, :, :3], [to_rgb(f"C{index}") for index in best])


def test_class_map_needs_coordinates():
    with pytest.raises(ValueError, match="needs coordinates"):
        sf.SpatialFunctionalLogit(1).fit(*sites()[:2]).plot_class_map()


@pytest.mark.parametrize(("middle", "west"), [(180, -180), (0, 0), (-70, -180)])
def test_class_map_keeps_sites_together_across_the_end_of_the_longitudes(middle, west):
    curves, y, coords = sites(90)
    coords = 10 * (coords - coords.mean(axis=0)) / np.ptp(coords, axis=0)
    coords[:, 0] = (coords[:, 0] + middle - west) % 360 + west
    model = sf.SpatialFunctionalLogit(2, geometry="lonlat").fit(curves, y, coords)
    ax = model.plot_class_map(ax=Figure().subplots())
    left, right, _, _ = ax.images[0].get_extent()
    drawn = np.vstack([points.get_offsets() for points in ax.collections])[:, 0]
    assert left < drawn.min() < drawn.max() < right < left + 12
    assert_allclose(np.sort(drawn % 360), np.sort(coords[:, 0] % 360))
