"""The evidence of PCR and PLS."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from splinefast._inputs import Array
from splinefast.fitting.components import ComponentProblem, Split
from splinefast.fitting.design import without_rows
from splinefast.fitting.fit import Fit
from splinefast.inference.distributions import f_tail, ratio
from splinefast.inference.examiner import Examiner, from_reference
from splinefast.inference.significance import bounded, classical
from splinefast.model.evidence import HeldOutError, Significance

_JACKKNIFE_GROUPS = 30
# Leave-one-out costs rows × predictors × rank². Past this, the jackknife's groups are the folds.
_MOST_WORK = 1e9
# Ratios of the effects' variance to the errors', in units of the largest squared singular value.
_SIGNAL_RATIOS = np.logspace(-3, 14, 120)
# Twice the fall in log likelihood at a one-sided 95% limit.
_DEVIANCE = 2.71


class ComponentExaminer(Examiner):
    """Shrunk coefficients do not test a predictor, so only the reference tests can."""

    def _tests(self, at: int) -> Significance:
        fit = self._model.fits[at]
        tests, count = replace(bounded(fit, classical(fit)), factors=None), len(fit.linear)
        p_value = tests.p_value
        if self._rows is not None:
            reference = self._reference(at)
            p_value = p_value if fit.selection is None else reference.overall_p_value()
            each = reference.predictor_p_values()
            return from_reference(tests, p_value, each, reference.holds_every_line)
        if not fit.has_df:
            # No fit in the predictors' span explains more than least squares on all of them.
            room = fit.rows - 1 - count
            p_value = f_tail(ratio(max(fit.tss - fit.rss, 0) * room, fit.rss * count), count, room)
        blank = from_reference(tests, p_value, np.full(count, np.nan), True)
        return replace(blank, method=tests.method)

    @cached_property
    def _problem(self) -> ComponentProblem:
        rows = self._rows
        assert rows is not None
        kind = not self._model.fits[0].has_df, self._model.projection.is_scaled
        return ComponentProblem(rows.X, rows.Y, rows.weights, *kind, rows.threads, rows.rtol)

    def _splits(self) -> list[Split]:
        groups = np.arange(len(self._problem.X)) % _JACKKNIFE_GROUPS
        return [
            (np.flatnonzero(groups != own), np.flatnonzero(groups == own))
            for own in np.unique(groups)
        ]

    def _jackknife(self) -> Array | None:
        if self._rows is None or len(self._rows.X) < 3 or not self._problem.partial:
            return None
        projection, fits = self._model.projection, []
        for train, _ in self._splits():
            lines = self._problem.part(train).fit(len(projection)).lines()
            levels = lines.levels + lines.slopes @ (projection.mean - lines.means)
            fits.append(np.vstack([levels, lines.slopes.T]))
        factors = (fits - np.mean(fits, axis=0)).T * np.sqrt(1 - 1 / len(fits))
        return np.array(list(map(without_rows, factors)))

    @cached_property
    def _rmsep(self) -> Array:
        """For each response, with the model's number of components."""
        problem, count = self._problem, len(self._model.projection)
        if (known := self._model.attributes["rmsep_"]) is not None:
            return np.atleast_1d(known[count])
        if problem.X.size * min(problem.X.shape) ** 2 > _MOST_WORK:
            return problem.cross_validate(count, self._splits()).rmsep[-1]
        return problem.leave_one_out(count).rmsep[-1]

    def _held_out_error(self, at: int, reference: Fit) -> HeldOutError | None:
        fit, problem, projection = self._model.fits[at], self._problem, self._model.projection
        if (rows := fit.rows) < 3 or fit.is_constant:
            return None
        # One standard error is added, as the least of several estimates is too small.
        total = self._rmsep[at] ** 2 * (1 + np.sqrt(2 / rows)) * (fit.total_weight / rows)
        if total * reference.residual_df >= reference.residual_variance * rows:
            return None
        roots = np.ones(rows) if problem.weights is None else np.sqrt(problem.weights)
        X = (problem.X - projection.mean) / projection.scale * roots[:, None]
        y = (problem.Y[:, at] - self._model.function.levels[at]) * roots
        # The fitted coefficients alone add this much to the noise.
        most = total / (1 + fit.df / rows)
        return HeldOutError(total, min(_least_noise(X, y, len(projection)), most))


def _least_noise(X: Array, y: Array, skipped: int) -> float:
    """A lower confidence limit for the error variance, from centred and weighted rows.

    Wide data leave no residuals, but effects fade with the singular values of X and noise does
    not. So the coefficients are taken as random, except along the `skipped` leading directions.
    """
    vectors, values, _ = np.linalg.svd(X, full_matrices=False)
    vectors, values = vectors[:, : len(y) - 1], values[: len(y) - 1]
    scores, df = vectors.T @ y, len(y) - 1 - skipped
    rest = ((y - vectors @ scores) ** 2).sum()
    if df < 1 or not values[0]:
        return 0
    inflations = 1 + np.outer(_SIGNAL_RATIOS, (values[skipped:] / values[0]) ** 2)
    variances = ((scores[skipped:] ** 2 / inflations).sum(axis=1) + rest) / df
    if not variances.all():
        return 0
    deviances = df * np.log(variances) + np.log(inflations).sum(axis=1)
    return float(variances[deviances <= deviances.min() + _DEVIANCE].min())
