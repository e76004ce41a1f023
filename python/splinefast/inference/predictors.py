"""Score tests of "this predictor adds nothing to the others".

A predictor is tested on its line and on curves in its ranks, so there is no search to allow for.
Both those and the response are first cleared of the other predictors: of their lines, of their
chosen terms, and of their curves as far as the rows allow. With too few rows the lines are shrunk,
apart from their leading principal components.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray
from splinefast._numbers import TINY
from splinefast.data.schema import Schema
from splinefast.fitting.shrinkage import ridge_vectors
from splinefast.inference.distributions import combined, studentised_tail
from splinefast.inference.features import MOST_SETS, curves, indicators, unit
from splinefast.inference.linearised import Linearised, orthonormal, without
from splinefast.kernels.ridge import ridge_path
from splinefast.model.effects import owner_of
from splinefast.model.evidence import StandIns
from splinefast.terms.lookups import look_up

# The prior deviation of a column of length 1 that is as good as unshrunk.
_UNSHRUNK = 1e5
# A term is nothing new if the others leave under this share of its squared length.
_DEPENDENT = 1e-8
# Lines are held in full if they leave this share of the rows, and this many.
_SPARE_SHARE, _SPARE_ROWS = 1 / 4, 10
# Curves that are held may take this share of the rows, and this many columns. A predictor that the
# fit did not choose gets at most the last.
_CURVE_SHARE, _MOST_CURVES, _UNCHOSEN_CURVES = 1 / 6, 400, 4
# Which of the `curves` are tested: with few rows, and from `_MANY_ROWS` on. The even shapes come
# first, as the line has most of the first odd one.
_FEW_SHAPES, _MANY_SHAPES, _MANY_ROWS = [1, 2, 3], [1, 2, 3, 0, 4, 5, 6], 400
# A predictor's tests are of this many of its first terms.
_WIDTHS = [1, 2, 4, 8]
# Lets a covariance that rounding has made singular be factored.
_RIDGE = 1e-14
_PENALTIES = np.logspace(-6, 3, 28)  # on columns of length 1
_BATCH_VALUES = 1 << 19
# Chance makes equal rows look uneven, so their effective count is too low: by 3 for normal errors,
# and by less for heavy tails.
_UNIT_FACTOR = 1.5
# A stand-in has the first correlation. The second will do while the rest leave less than that
# share of the predictor.
_ALIKE, _RELATED, _OWN_SHARE = 0.9, 0.5, 0.1
_MOST_WITH_STAND_INS, _MOST_STAND_INS = 40, 96
_OWN_TERMS = 4  # of a predictor that is tested together with its stand-ins
_MOST_FACTORS, _ROWS_PER_FACTOR = 8, 10


class PredictorTests:
    def __init__(self, problem: Linearised, schema: Schema) -> None:
        self._problem, fit, owners = problem, problem.fit, schema.tested[1]
        self._ones = problem.whitened(np.ones(len(problem.inputs)))
        self._first = np.unique(owners, return_index=True)[1]
        levels = {at: len(own.shares) for at, own in schema.levels.items() if not own.is_line}
        self._make_terms(owners, levels)
        is_chosen = fit.spline.active()
        if fit.only_shrunk is not None:
            is_chosen &= ~fit.only_shrunk
        elif not (fit.selection and fit.selection.chose_knots):
            is_chosen[:] = False
        self.chosen = np.unique(owners[is_chosen])

        # Each part is the owners of some columns, and those. The first parts may be shrunk.
        held: list[tuple[Any, Array]] = [(owners, self._lines)]
        held += [(at, self._sets[at]) for at in levels]
        shrinkable = sum(len(own) for _, own in held)
        y = problem.latent - problem.offsets + problem.errors
        for lookup in fit.spline.lookups:
            owner, values = owner_of(schema, lookup), look_up(problem.inputs, [lookup])
            if owner is None:
                y = y - values
            elif lookup.inputs[0] in schema.flags or lookup.values.size > MOST_SETS:
                held.append((owner, self._unit(values[None])))
        constant = self._ones[None] / np.linalg.norm(self._ones)
        held += [*self._chosen_columns(owners), (-1, constant)]
        self._y = without(problem.whitened(y - y[0]), constant)
        self._owners = np.concatenate([np.broadcast_to(at, len(own)) for at, own in held])
        self._columns = np.vstack([own for _, own in held])
        self._hold(owners, shrinkable)

    def _make_terms(self, owners: IntArray, levels: dict[int, int]) -> None:
        """Each input's line, a number's curves, and the sets of a category or of several inputs."""
        inputs, sizes = self._problem.inputs[:, : len(owners)].T, np.bincount(owners)
        self._lines = self._unit(inputs - inputs[:, :1])
        self._lines[list(levels)] = 0
        is_curved = ~self._problem.fit.linear & (sizes[owners] == 1)
        shapes = _MANY_SHAPES if inputs.shape[1] >= _MANY_ROWS else _FEW_SHAPES
        bent = self._unit(curves(inputs[is_curved], max(shapes) + 1).take(shapes, axis=1))
        self._curves = dict(zip(owners[is_curved].tolist(), bent, strict=True))
        self._sets = {at: self._unit(indicators(inputs[at], size)) for at, size in levels.items()}
        for at in np.flatnonzero(sizes > 1).tolist():
            self._sets[at] = self._lines[owners == at][:MOST_SETS]

    def _hold(self, owners: IntArray, shrinkable: int) -> None:
        """Factors the held columns, with the first shrunk if the rows are too few for them."""
        columns, (count, rows) = self._columns, self._columns.shape
        spare = max(_SPARE_SHARE * rows, _SPARE_ROWS)
        self.holds_every_line = bool(columns.any(axis=1).sum() <= rows - spare)
        deviations, self._loadings = np.full(count, _UNSHRUNK), np.empty((0, count))
        if not self.holds_every_line:
            lines = columns[:shrinkable]
            self._loadings = np.pad(_factors(lines), ((0, 0), (0, count - shrinkable)))
            deviations[:shrinkable] = self._shrunk_deviation(lines)
            if self.chosen.size < _CURVE_SHARE * rows:
                deviations[: len(owners)][np.isin(owners, self.chosen)] = _UNSHRUNK
        self._factors = self._loadings @ columns
        self._factor(columns * deviations[:, None])

    def _unit(self, values: Array) -> Array:
        return unit(self._problem.whitened(values), self._ones)

    def _chosen_columns(self, owners: IntArray) -> list[tuple[Any, Array]]:
        """The fit's bends, as an average's whole effect if they are many, and some curves."""
        problem, spline = self._problem, self._problem.fit.spline
        basis, room = spline.basis, min(_CURVE_SHARE * len(problem.inputs), _MOST_CURVES)
        bends = basis[basis.is_knot | (basis.powers > 1)]
        if len(bends) <= 2 * room or problem.fit.selection is None:
            held = [(owners[bends.groups], self._unit(bends.values(problem.inputs).T))]
        else:
            effects = [
                (at, own)
                for at, own in spline.effects(problem.inputs, "continue")
                if at in bends.groups
            ]
            effects = sorted(effects, key=lambda own: -own[1].std())[: int(room)]
            held = [(owners[at], self._unit(own[None])) for at, own in effects]
        # What is not held of a strong effect could pass for that of a correlated predictor.
        chosen = self._curves.keys() & self.chosen.tolist()
        unchosen = len(self._curves) - len(chosen)
        every = min(int(room // len(self._curves)), _UNCHOSEN_CURVES) if unchosen else 0
        width = max(int((room - every * unchosen) // max(len(chosen), 1)), every)
        return held + [
            (at, own[: width if at in chosen else every])
            for at, own in self._curves.items()
            if every or at in chosen
        ]

    def _shrunk_deviation(self, lines: Array) -> float:
        """Ridge regression's, and enough to take a third of the rows if they are unrelated."""
        least = len(self._y) / (2 * len(lines))
        if not (self._y.any() and lines.any()):
            return least**0.5
        # GCV is charged for the mean too, which centred rows would fit for nothing.
        path = ridge_path(lines.T, self._y, _PENALTIES)
        rss = path.gcv * (len(self._y) - path.df) ** 2
        scores = rss / np.maximum(len(self._y) - 2 - path.df, 1e-9) ** 2
        best = _PENALTIES[np.argmin(np.where(np.isfinite(scores), scores, np.inf))]
        return float(max(1 / best, least)) ** 0.5

    def _factor(self, columns: Array) -> None:
        """For P = (I + AAᵀ)⁻¹, which clears a vector, and C = (I + AᵀA)⁻¹."""
        self._is_wide = len(columns) > columns.shape[1]
        top, bottom = ridge_vectors(columns if self._is_wide else columns.T)
        self._of_columns, of_rows = (top, bottom) if self._is_wide else (bottom, top)
        self._vectors = np.ascontiguousarray(of_rows.T)
        leverages = self._problem.leverages(self._vectors)
        self._freedoms = leverages if self._is_wide else 1 - leverages
        self._residuals = self._cleared(self._y)

    def _cleared(self, values: Array) -> Array:
        flat = values.reshape(-1, values.shape[-1])
        part = ((flat @ self._vectors.T) @ self._vectors).reshape(values.shape)
        return part if self._is_wide else values - part

    def _regained(self, removed: IntArray) -> Array:
        """D, for (tests, k) columns, such that P + DᵀD clears a vector of all the other columns."""
        mixing = self._regaining(removed)
        return (mixing.reshape(-1, mixing.shape[2]) @ self._vectors).reshape(*removed.shape, -1)

    def _regaining(self, removed: IntArray) -> Array:
        """The same in the coordinates of the vectors."""
        own = self._of_columns[removed]
        covariances = np.eye(removed.shape[1]) - own @ own.mT if self._is_wide else own @ own.mT
        covariances += _RIDGE * np.eye(removed.shape[1])
        return np.linalg.solve(np.linalg.cholesky(covariances), own)

    def _test(self, removed: IntArray, terms: Array, widths: Sequence[int]) -> Array:
        """For (tests, count, rows) terms: combines the tests of the first few, for each width."""
        problem, regained, count = self._problem, self._regained(removed), terms.shape[1]
        if held := len(self._factors):
            # What shrinkage leaves of a factor that the others share would pass for an effect.
            own = self._loadings.T[removed].mT @ self._columns[removed]
            terms = np.concatenate([self._factors - own, terms], axis=1)
        cleared = self._cleared(terms) + (terms @ regained.mT) @ regained
        residuals = self._residuals + ((regained @ self._y)[:, None] @ regained)
        freedoms = (self._freedoms + problem.leverages(regained))[:, None]
        mixing = _orthonormalising(terms @ cleared.mT)[:, held:]
        cleared, sums = mixing @ cleared, (mixing @ np.vecdot(terms, residuals)[..., None])[..., 0]
        squares = np.cumsum(sums**2 / problem.variances(cleared, residuals, freedoms), axis=1)
        parts = problem.scores(cleared, residuals, freedoms) ** 2
        # How many rows or groups each sum of squares rests on, in effect.
        spreads = (np.vecdot(parts, parts) / (parts.sum(axis=2) ** 2 + TINY)).cumsum(axis=1)
        units = _UNIT_FACTOR * np.arange(1, count + 1) / (spreads + TINY)
        units = np.minimum(units, freedoms.sum(axis=2))
        # Uneven errors correlate the scores, which Satterthwaite's approximation allows for.
        scores = cleared if problem.has_groups else problem.scores(cleared, residuals, freedoms)
        scores = scores / np.sqrt(np.vecdot(scores, scores) + TINY)[..., None]
        overlaps = (scores @ scores.mT) ** 2
        if not problem.has_groups:
            # Less what chance alone adds to a squared correlation.
            overlaps -= (scores**2 @ scores.mT**2) * (1 - np.eye(count))
        overlaps = overlaps.cumsum(axis=1).cumsum(axis=2).diagonal(0, 1, 2)
        counts, last = mixing.any(axis=2).cumsum(axis=1), np.minimum(widths, count) - 1
        counts = counts[:, last]
        scales = np.maximum(overlaps[:, last] / np.maximum(counts, 1), 1)
        p_values = studentised_tail(squares[:, last] / scales, counts / scales, units[:, last])
        has_new_terms = np.diff(counts, prepend=0) > 0
        return combined(np.where(has_new_terms, p_values, np.nan), np.ones(len(last)))

    def _terms(self, predictor: int) -> Array:
        if predictor in self._sets:
            return self._sets[predictor]
        line = self._lines[self._first[predictor], None]
        return np.vstack([line, self._curves[predictor]]) if predictor in self._curves else line

    def p_values(self) -> Array:
        """NaN for a predictor that the others repeat."""
        order = np.argsort(self._owners, kind="stable")[1:]
        owned = np.split(order, np.cumsum(np.bincount(self._owners[order]))[:-1])
        batches: dict[tuple[int, int, bool], list[int]] = {}
        for at, columns in enumerate(owned):
            count = len(self._sets[at]) if at in self._sets else 1 + len(self._curves.get(at, ()))
            batches.setdefault((len(columns), count, at in self._sets), []).append(at)
        result = np.empty(len(owned))
        for (size, count, is_set), members in batches.items():
            step = max(_BATCH_VALUES // (len(self._y) * (size + count + len(self._factors))), 1)
            for batch in (members[first : first + step] for first in range(0, len(members), step)):
                terms = np.array(list(map(self._terms, batch)))
                removed = np.array([owned[at] for at in batch])
                result[batch] = self._test(removed, terms, [count] if is_set else _WIDTHS)
        return result

    def stand_ins(self, chosen: Sequence[int]) -> list[StandIns]:
        """For those of some predictors that have any."""
        found = []
        for at in [own for own in chosen if self._plain(own).any()][:_MOST_WITH_STAND_INS]:
            # Rounded, so that equal correlations are taken in order whatever the units.
            closeness = np.round(self._closeness(at), 9)
            closeness[at] = 2
            order, count = np.argsort(-closeness, kind="stable"), int((closeness >= _ALIKE).sum())
            most = min(int((closeness >= _RELATED).sum()), _MOST_STAND_INS)
            coordinates = self._vectors @ self._plain(at).T
            while count < most and self._own_share(order[:count], at, coordinates) < _OWN_SHARE:
                count = min(count + (count + 1) // 2, most)
            if count > 1:
                own, members = (
                    self._terms(at)[: None if at in self._sets else _OWN_TERMS],
                    order[:count],
                )
                others = np.vstack(list(map(self._plain, members[1:MOST_SETS].tolist())))
                terms = np.vstack([own, others[:MOST_SETS]])
                widths = [len(self._plain(at)), len(own), len(own) + 2, len(terms)]
                [p_value] = self._test(self._columns_of(members), terms[None], widths)
                found.append(StandIns(at, members[1:].tolist(), float(p_value)))
        return found

    def _plain(self, predictor: int) -> Array:
        """Its line, or a category's indicators."""
        return self._sets.get(predictor, self._lines[self._first[predictor], None])

    @cached_property
    def _spans(self) -> dict[int, Array]:
        return {at: orthonormal(own) if own.any() else own for at, own in self._sets.items()}

    def _closeness(self, predictor: int) -> Array:
        """The root of the share of its variance that each predictor explains.

        Between lines that is the correlation. A category's share is the mean over its indicators.
        """
        own = self._plain(predictor)
        squares = ((self._lines @ own.T) ** 2).sum(axis=1)[self._first]
        for at, span in self._spans.items():
            squares[at] = ((span @ own.T) ** 2).sum()
        return np.sqrt(squares / own.any(axis=1).sum())

    def _columns_of(self, members: IntArray) -> IntArray:
        return np.flatnonzero(np.isin(self._owners, members))[None]

    def _own_share(self, members: IntArray, predictor: int, coordinates: Array) -> float:
        """Of its variance, what the columns of all but these predictors leave."""
        if not self.holds_every_line:
            return 1.0  # shrunk lines never take it all
        regained = self._regaining(self._columns_of(members))[0] @ coordinates
        taken = (coordinates**2).sum() - (regained**2).sum()
        return float(1 - taken / self._plain(predictor).any(axis=1).sum())


def _factors(columns: Array) -> Array:
    """Loadings that make principal components of length 1, for those that chance would not give."""
    count, rows = columns.shape
    is_wide = count > rows
    squares, vectors = np.linalg.eigh(columns.T @ columns if is_wide else columns @ columns.T)
    # Unrelated columns of length 1 give squares up to Marchenko and Pastur's edge.
    edge, most = (1 + np.sqrt(count / rows)) ** 2, min(rows // _ROWS_PER_FACTOR, _MOST_FACTORS)
    kept = np.flatnonzero(squares > edge)[::-1][:most]
    if is_wide:
        return (columns @ vectors[:, kept] / squares[kept]).T
    return (vectors[:, kept] / np.sqrt(squares[kept])).T


def _orthonormalising(products: Array) -> Array:
    """Lower triangular L with L·products·Lᵀ = I, but for rows of 0 where a term is nothing new."""
    mixing = np.tile(np.eye(products.shape[1]), (len(products), 1, 1))
    for at in range(products.shape[1]):
        is_new: BoolArray = products[:, at, at] > _DEPENDENT
        scales = np.where(is_new, products[:, at, at], np.inf)[:, None] ** -0.5
        row, mixing[:, at] = products[:, at] * scales, mixing[:, at] * scales
        mixing[:, at + 1 :] -= row[:, at + 1 :, None] * mixing[:, at, None]
        products = products - row[:, :, None] * row[:, None]
    return mixing
