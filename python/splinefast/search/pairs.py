"""Finding the pairs of inputs that interact, and the prior of their surfaces."""

from __future__ import annotations

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, IntArray, as_choice
from splinefast._numbers import TINY, largest_first
from splinefast.data.columns import Columns, is_sequence
from splinefast.data.source import Rows
from splinefast.fitting.blocks import FIRST_VARIANCE, Block
from splinefast.terms.lookups import Margin

_MOST_NEW_PAIRS = 15
# A pair with less than this share of the best one's evidence often only echoes it, so it waits.
_LEADING_SHARE = 0.1
_MOST_LEVELS = 30  # of a category that is screened
_QUANTILE_ROWS = 2048  # from which a margin's nodes are placed
# A margin's nodes: with fewer rows than `_MANY_ROWS`, and with more.
_FEW_NODES, _MANY_NODES, _MANY_ROWS = 7, 11, 8000
# A surface keeps √rows of its directions, within these limits, and some for each level it has.
_LEAST_RANK, _MOST_RANK, _RANK_PER_LEVEL = 16, 80, 4
# The smoothest directions of each margin are screened, or as many of a category's largest levels.
_SCREENED_DIRECTIONS, _SCREENED_LEVELS = 3, 8
# The variances at which a surface is screened.
_VARIANCES = 4.0 ** np.arange(-5, 4)
# Values a whole range apart have a prior correlation of exp(−this).
_DECAY = 1.0


class _Side(NamedTuple):
    """A margin, and the directions of its prior: centred, and from the largest down."""

    margin: Margin
    directions: Array  # (cells, directions)

    @property
    def screened(self) -> Array:
        count = _SCREENED_DIRECTIONS if len(self.margin.nodes) else _SCREENED_LEVELS
        return np.ascontiguousarray(self.directions[:, :count])


def read_pairs(inputs: Columns, interactions: Any) -> list[tuple[int, int]] | None:
    """Those that are listed, or None for "auto"."""
    if isinstance(interactions, str):
        as_choice(interactions, "interactions, if not a list of pairs,", ("auto",))
        return None
    pairs = []
    for pair in interactions if is_sequence(interactions) else [interactions]:
        keys = pair if is_sequence(pair) else ()
        own = sorted({inputs.index(key, "interactions") for key in keys})
        if len(own) != 2:
            raise ValueError(
                f"interactions must list pairs of two different predictors, not {pair!r}"
            )
        pairs.append((own[0], own[1]))
    return list(dict.fromkeys(pairs))


@cache
def _smooth_directions(size: int) -> Array:
    """Of an exponential covariance over evenly spread nodes, without its constant."""
    places = np.linspace(0, 1, size)
    centring = np.eye(size) - 1 / size
    values, vectors = np.linalg.eigh(
        centring @ np.exp(-_DECAY * np.abs(places - places[:, None])) @ centring
    )
    vectors *= np.sign(vectors[0] + 1e-9)  # the same on every processor, even for an entry of 0
    return (vectors * np.sqrt(np.abs(values) / values[-1] * size))[:, :0:-1]


class Surfaces:
    """Makes the surfaces of some rows. `levels` gives the size of each input that is a category."""

    def __init__(self, rows: Rows, levels: dict[int, int], total: int) -> None:
        self._rows, self._levels, self._sides = rows, levels, dict[int, _Side | None]()
        nodes = _FEW_NODES if total < _MANY_ROWS else _MANY_NODES
        self._step = 1 + len(rows.X) // _QUANTILE_ROWS
        self._ranks = np.linspace(0, (len(rows.X) - 1) // self._step, nodes).round().astype(np.intp)
        # The later directions of a product are so small that few rows cannot see them.
        self._rank = int(np.clip(total**0.5, _LEAST_RANK, _MOST_RANK))

    def _side(self, index: int) -> _Side | None:
        """None for a constant."""
        if index not in self._sides:
            self._sides[index] = self._new_side(index)
        return self._sides[index]

    def _new_side(self, index: int) -> _Side | None:
        x = self._rows.X[:, index]
        if size := self._levels.get(index):
            shares = np.bincount(x.astype(np.intp), minlength=size) / len(x)
            commonest_first = np.argsort(-shares, kind="stable")
            return _Side(Margin(index, size), (np.eye(size) - shares)[:, commonest_first])
        ordered = np.sort(x)[:: self._step]
        nodes = ordered[self._ranks]
        if len(nodes := nodes[np.append(True, nodes[1:] > nodes[:-1])]) < 2:
            return None
        places = np.interp(ordered, nodes, np.arange(len(nodes)))
        cells = np.minimum(places.astype(np.intp), len(nodes) - 2)
        above = np.bincount(cells + 1, places - cells, len(nodes))
        shares = (above + np.bincount(cells, 1 - places + cells, len(nodes))) / len(ordered)
        directions = _smooth_directions(len(nodes))
        return _Side(Margin(index, len(nodes), nodes), directions - shares @ directions)

    def block(
        self, pair: tuple[int, int], variance: float = FIRST_VARIANCE, gate: float = -math.inf
    ) -> Block | None:
        """None if either input is constant."""
        first, second = map(self._side, pair)
        if first is None or second is None:
            return None
        directions = np.einsum("ia,jb->ijab", first.directions, second.directions)
        directions = directions.reshape(first.margin.size * second.margin.size, -1)
        rank = max(self._rank, _RANK_PER_LEVEL * max(self._levels.get(own, 0) for own in pair))
        if len(first.margin.nodes) or len(second.margin.nodes):
            sizes = np.log((directions**2).sum(axis=0) + TINY)
            directions = directions.take(largest_first(sizes)[:rank], axis=1)
        return Block(
            "pair", [first.margin, second.margin], variance, gate=gate, directions=directions
        )

    def screen(
        self, inputs: IntArray, residuals: Array, taken: set[tuple[int, ...]]
    ) -> list[Block]:
        """The new pairs that have the most evidence in these (rows, any) gradients."""
        small = [own for own in inputs.tolist() if self._levels.get(own, 0) <= _MOST_LEVELS]
        sides = [side for side in map(self._side, small) if side is not None]
        if len(sides) < 2 or not residuals.any():
            return []
        residuals = residuals / np.sqrt(np.mean(residuals**2))
        directions, margins = [own.screened for own in sides], [[own.margin] for own in sides]
        sums = _splinefast.pair_scores(
            self._rows.X, margins, directions, residuals, self._rows.threads
        )
        owners = np.arange(len(sides)).repeat([own.shape[1] for own in directions])
        first, second = np.triu_indices(len(sides), 1)
        gains, gate = _evidence(sums, owners), math.log(len(first)) + 1
        best, blocks, top = gains.max(axis=0), list[Block](), 0.0
        for at in np.argsort(-best, kind="stable").tolist():
            if best[at] < max(gate, _LEADING_SHARE * top) or len(blocks) == _MOST_NEW_PAIRS:
                break
            pair = sides[first[at]].margin.input, sides[second[at]].margin.input
            if pair not in taken:
                top = max(top, best[at])
                blocks += filter(None, [self.block(pair, _VARIANCES[gains[:, at].argmax()], gate)])
        return blocks


def _evidence(sums: list[Array], owners: IntArray) -> Array:
    """(variances, pairs): log Bayes factors, from `pair_scores` on directions with these owners."""
    count, is_paired = owners[-1] + 1, owners[:, None] < owners
    pairs = np.zeros((count, count), np.intp)
    pairs[np.triu_indices(count, 1)] = np.arange(count * (count - 1) // 2)
    places = pairs[owners][:, owners][is_paired]
    evidence = np.zeros((len(_VARIANCES), places.max() + 1))
    for scores, spreads in zip(sums[::2], sums[1::2], strict=True):
        squares, spreads = scores[is_paired] ** 2, spreads[is_paired]
        for total, variance in zip(evidence, _VARIANCES, strict=True):
            # Each score has its own variance, so uneven errors do not pass for an interaction.
            signals = variance * spreads
            total += np.bincount(places, squares * variance / (1 + signals) - np.log1p(signals))
    return evidence / 2
