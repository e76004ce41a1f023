"""Equations, tables and plots."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import splinefast as sf

AWKWARD = ["<b>&a</b>", r"$\frac{$", "_50% ~x^2\n#}"]


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(-2, 3, (150, 3)), columns=["a", "b", "c"])
    y = np.sin(2 * X.a) + np.minimum(X.b, 1) - X.c + 0.2 * random.standard_normal(150)
    return X, y.rename("y")


def evaluated(text, values):
    """The value of a printed right-hand side, read as Python."""
    code = " ".join(text.split()).translate(str.maketrans({"^": "**", "[": "(", "]": ")"}))
    return eval(code, {"max": np.maximum}, values)


@pytest.mark.parametrize("offset", [0, 1.8e9])
@pytest.mark.parametrize(
    "model",
    [
        sf.ABSRegressor(),
        sf.PLSRegressor(2),
        sf.SplineRegressor(),
        sf.SplineRegressor(degree=0, linear="c"),
        sf.SplineRegressor(degree=3, n_average=3),
        sf.SplineRegressor(knots={"a": [0, 0.01, 0.02]}, degree=3),
        sf.PCASplineRegressor(2, method="two-stage", max_knots=2),
    ],
    ids=repr,
)
def test_printed_equations_reproduce_the_predictions(data, model, offset):
    X, y = data
    X["b"] += offset
    expected, values = model.fit(X, y).predict(X), dict(X)
    assert_allclose(
        evaluated(model.equation().text.removeprefix("y ="), values), expected, atol=1e-3
    )

    text = model.equation("segments").text
    total, *functions = re.split(r"\nf\d+\(\w\) =", text)
    result = float(total.split()[2])
    for function in functions:
        for line in function.splitlines():
            term, _, condition = line.partition(" if ")
            condition = re.sub(r"(.*) <= (\w) < (.*)", r"(\1 <= \2) & (\2 < \3)", condition)
            result += evaluated(term, values) * evaluated(condition or "1", values)
    assert_allclose(result, expected, atol=1e-3)


def test_far_values_do_not_round_a_knot_away():
    random = np.random.default_rng(0)
    x = random.standard_normal(200)
    y = x + 0.3 * random.standard_normal(200)
    x[:10] = -99999
    model = sf.SplineRegressor(knots=[[-2.4321]]).fit(x[:, None], y)
    assert "max(x0 + 2.4321, 0)" in model.equation().text


@pytest.mark.parametrize("method", ["scores", "two-stage"])
def test_the_stages_compose_to_the_predictions(data, method):
    X, y = data
    model = sf.PCASplineRegressor(2, method=method, max_knots=2).fit(X, y)
    values = dict(X)
    for block in model.stage_equations(digits=10).text.split("\n\n")[::-1]:
        name, formula = block.split(" = ")
        values[name] = evaluated(formula, values)
    assert_allclose(values["y"], model.predict(X), atol=1e-7)


def test_a_known_equation():
    x = pd.DataFrame({"dose": np.arange(11.0)})
    y = (1 + 2 * x.dose - 5 * np.maximum(x.dose - 4, 0)).rename("effect")
    model = sf.SplineRegressor(knots=[4]).fit(x, y)
    assert model.equation().text == "effect = 1 + 2*dose - 5*max(dose - 4, 0)"
    assert r"&= 1 + 2\,\text{dose} - 5\,(\text{dose} - 4)_+" in model.equation().latex
    assert r"20 - 3\,\text{dose} & \text{dose} \ge 4" in model.equation("segments").latex
    assert_allclose(
        model.equation().to_frame()[["start", "end", "slope"]], [[0, 4, 2], [4, 10, -3]]
    )


def test_labels_place_a_knot_beside_a_large_offset():
    x = 1.8e9 + np.arange(60.0)[:, None]
    model = sf.SplineRegressor(knots=[1.8e9 + 30]).fit(x, np.sin(x[:, 0]))
    assert model.summary().terms[-1] == "(x0 - 1800000030)+"


def test_names_stay_text(data):
    X, y = data
    X.columns = AWKWARD
    Y = pd.DataFrame({"<script>": y, "_$y^{$": y + np.sin(99 * y)})
    model = sf.BiresponseSplineRegressor().fit(X, Y)
    for report in (model.summary(), model.residual_checks(), sf.classic_study(X, Y, grid=5)):
        page = ElementTree.fromstring(f"<div>{report._repr_html_()}</div>")
        assert not page.findall(".//b") + page.findall(".//script")
        assert "<script>" in "".join(page.itertext())
        assert all(text == "$" or "$" not in text for text in page.itertext())
    assert r"_50% ~x^2\n#}" in repr(model.summary())

    latex = model.equation("segments").latex
    texts = re.findall(r"\\text\{(.*?)\}", latex)
    assert texts
    assert not set("".join(texts)) & set("\\{$&#^_%~<>")
    assert not re.search(r"(?<!\\)[$%#]|\\frac", latex)

    for ax in (*model.plot_effects(response=1), sf.PCRegressor().fit(X, Y).plot_rmsep()):
        ax.figure.canvas.draw()
    assert len(ax.get_legend().get_texts()) == 2


def test_the_effect_plot_shows_the_effect_its_knots_and_the_residuals(data):
    X, y = data
    model, given = sf.SplineRegressor().fit(X, y), pyplot.subplots()[1]
    assert model.plot_effect("a", ax=given) is given
    curve, knots = given.lines
    assert_allclose(curve.get_ydata(), model.partial_effect("a", curve.get_xdata()), atol=1e-12)
    assert_allclose(knots.get_xdata(), model.knots_[0])
    partial = y - model.predict(X) + model.partial_effect("a", X.a)
    assert_allclose(given.collections[0].get_offsets(), np.transpose([X.a, partial]), atol=1e-12)


def test_gcv_plots_show_the_scores_of_other_knots(data):
    X, y = data
    model = sf.SplineRegressor(2, grid=9, knot_penalty=1).fit(X, y)
    places, curve = model.plot_gcv("a").lines[0].get_data()
    candidates = np.tile(model.knots_, (9, 1, 1))
    candidates[:, 0, 0] = places
    expected = sf.gcv_scores(X, y, candidates, knot_penalty=1).gcv
    assert_allclose(curve, np.where(places == model.knots_[0][1], np.nan, expected))

    counts, curve = model.plot_gcv_by_count().lines[0].get_data()
    assert_allclose(curve, [sf.search_knots(X, y, k, grid=9, knot_penalty=1).gcv for k in counts])
    automatic = sf.SplineRegressor(refine=False).fit(X, y)
    assert_allclose(automatic.plot_gcv_by_count().lines[1].get_ydata(), automatic.gcv_)
    study = sf.classic_study(X, y, grid=9)
    assert_allclose(study.plot_gcv().lines[0].get_ydata(), study.comparison["gcv"][:3])


def test_component_and_residual_plots(data):
    X, y = data
    model = sf.PLSRegressor().fit(X, y)
    assert_allclose(model.plot_rmsep().lines[0].get_ydata(), model.rmsep_)
    heights = [bar.get_height() for bar in model.plot_scree().patches]
    assert_allclose(heights, model.explained_variance_ratio_)
    assert_allclose(
        [bar.get_height() for bar in model.plot_loadings(0).patches], model.loadings_[0]
    )
    residuals = model.residual_checks().standardized
    assert_allclose(model.plot_qq().lines[0].get_ydata(), np.sort(residuals))
    assert_allclose(model.plot_residuals().collections[0].get_offsets()[:, 1], residuals)
    staged = sf.PCASplineRegressor(1, method="two-stage", max_knots=3).fit(X, y)
    curve = staged.plot_component_gcv().lines[0].get_ydata()
    assert_allclose(curve, staged.component_splines_[0].gcv_by_count[0])


def test_many_predictors_stay_readable():
    X = np.random.default_rng(1).standard_normal((200, 75))
    model = sf.PCRegressor(75).fit(X, X @ np.arange(75.0) + np.sin(99 * X[:, 0]))
    names = [ax.get_xlabel() for ax in model.plot_effects()]
    assert len(names) == 12
    assert min(int(name[1:]) for name in names) > 50
    ax = model.plot_loadings()
    ax.figure.canvas.draw()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert len(boxes) > 10
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_plots_that_do_not_apply_say_why(data):
    X, y = data
    for call, message in [
        (sf.PCRegressor(2).fit(X, y).plot_rmsep, "n_components was given"),
        (sf.PCRegressor(0).fit(X, y).plot_scree, "no components"),
        (sf.SplineRegressor(knots={}).fit(X, y).plot_gcv_by_count, "did not come from a search"),
        (sf.PCASplineRegressor().fit(X, y).plot_component_gcv, "two-stage"),
        (lambda: sf.SplineRegressor(n_average=2).fit(X, y).plot_gcv("a"), "an average"),
        (lambda: sf.SplineRegressor(linear="c").fit(X, y).plot_gcv("c"), "'c' has no knots"),
        (lambda: sf.ABSRegressor().fit(X, y).plot_effects([0, 1], ax=[None]), "ax has 1 axes"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("weight", [1, 1e12])
@pytest.mark.parametrize(
    "model",
    [sf.ABSRegressor(), sf.PCRegressor(3), sf.SplineRegressor(knots={"c": [1]})],
    ids=repr,
)
def test_equations_keep_the_digits_that_collinear_effects_cancel(data, model, weight):
    X, y = data
    X["b"] = X.a + 1e-6 * X.b
    model.fit(X, y, np.full(len(y), weight))
    printed = evaluated(model.equation().text.removeprefix("y ="), dict(X))
    assert_allclose(printed, model.predict(X), atol=1e-3)


def test_without_its_rows_partial_least_squares_draws_a_line_and_no_band(data, fit_without_rows):
    X, y = data
    model = fit_without_rows(sf.PLSRegressor(), X, y)
    ax = model.plot_effect(0)
    x, effect = ax.lines[0].get_data()
    assert_allclose(effect, model.coef_[0] * (x - X.a.mean()), atol=1e-12)
    assert not ax.collections
    with pytest.raises(ValueError, match="restore_rows"):
        model.confidence_interval(X)


def test_interval_frames_name_the_responses(data):
    X, y = data
    intervals = sf.ABSRegressor().fit(X, pd.DataFrame({"up": y, "down": -y})).confidence_interval(X)
    assert_allclose(intervals.to_frame()["lower", "down"], intervals.lower[:, 1])


def test_an_infinite_band_fills_the_panel(data):
    X, y = data
    model = sf.ABSRegressor().fit(X.assign(twin=X.a), y)
    ax = model.plot_effect("a")
    ax.figure.canvas.draw()
    band = ax.collections[-1]
    drawn = band.get_transform().transform(np.vstack([own.vertices for own in band.get_paths()]))
    assert_allclose([drawn[:, 1].min(), drawn[:, 1].max()], ax.bbox.intervaly)
    assert [text.get_text() for text in ax.texts] == ["unbounded band"]
    assert not model.plot_effect("b").texts


@pytest.mark.parametrize("plot", ["plot_rmsep", "plot_loadings", "plot_scree"])
def test_legends_leave_room_for_a_title(data, plot):
    X, y = data
    ax = getattr(sf.PCRegressor().fit(X, np.column_stack([y, X.b])), plot)()
    title = ax.set_title("A title of ordinary length")
    ax.figure.canvas.draw()
    assert not title.get_window_extent().overlaps(ax.get_legend().get_window_extent())


def test_segments_keep_the_digits_that_multiplying_out_cancels():
    random = np.random.default_rng(151)
    X = random.random((60, 1)) + 2
    y = np.sin(6 * X[:, 0]) + 0.3 * random.standard_normal(60)
    model = sf.SplineRegressor(3, degree=3, grid=20).fit(X, y)
    equation = model.equation("segments")
    last = eval(equation.segments["term"][-1].replace("^", "**"), {"x0": X.max()})
    expected = model.predict([[X.max()]])[0]
    assert equation.formulas[0].intercept + last == pytest.approx(expected, abs=1e-3)


def test_a_large_effect_does_not_flatten_the_others(data):
    X, y = data
    alike = sf.SplineRegressor().fit(X, y).plot_effects()
    assert len({ax.get_ylim() for ax in alike}) == 1
    large, small = sf.SplineRegressor().fit(X, y + 100 * X.c).plot_effects(["c", "a"])
    assert np.ptp(small.lines[0].get_ydata()) > np.ptp(small.get_ylim()) / 3
    assert np.ptp(large.get_ylim()) > 400


def test_effects_that_cancel_say_so(data):
    X, y = data
    X["b"] = X.a + 0.01 * X.b
    panels = sf.ABSRegressor().fit(X, y + 100 * (X.b - X.a)).plot_effects(["a", "b", "c"])
    assert ["offset" in ax.get_title() for ax in panels] == [True, True, False]


def test_odds_ratios_are_drawn_against_their_reference(data):
    X, y = data
    model = sf.SplineClassifier().fit(X, y > y.median())
    ax = model.plot_effect("c", reference=1)
    x, ratios = ax.lines[1].get_data()
    assert_allclose(np.log(ratios), model.partial_effect("c", x) - model.partial_effect("c", 1))
    ax.figure.canvas.draw()
    assert ax.get_ylim()[0] < ratios.min() < ratios.max() < ax.get_ylim()[1]
    assert not any("$" in label.get_text() for label in ax.get_yticklabels(which="both"))
