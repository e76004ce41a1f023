"""Terms and blocks of cells as one set of columns, each with its prior.

A category, a gap's flag, the groups and a pair's surface are each a block, whose values share one
variance. Variances are in units of a typical row's error variance.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from splinefast import _splinefast
from splinefast._inputs import Array, BoolArray, IntArray
from splinefast.data.root import Root
from splinefast.data.source import Rows
from splinefast.fitting.components import principal_components
from splinefast.fitting.design import Design
from splinefast.fitting.shrinkage import Terms
from splinefast.terms.basis import Basis
from splinefast.terms.lookups import Lookup, Margin

# The variances of the terms: those that are not shrunk, the chosen ones, and the lines.
UNSHRUNK, CHOSEN, LINES = range(3)
NO_PRIOR = -1
# As good as absent, and as good as unshrunk. Estimates start from the one between.
LEAST_VARIANCE, FIRST_VARIANCE, MOST_VARIANCE = 1e-9, 0.1, 1e15
# A block of more levels than this is worth eliminating, as a diagonal.
_MANY_LEVELS = 64
# The equations then take 0.3 GB, and a step takes seconds.
_MOST_UNKNOWNS = 6000
_MOST_LEVEL_PRODUCTS = 1 << 27  # 1 GB, of a diagonal block's levels with the other columns


class Block(NamedTuple):
    kind: str  # "category", "gap", "group" or "pair"
    margins: list[Margin]
    variance: float = FIRST_VARIANCE
    least: float = LEAST_VARIANCE
    most: float = MOST_VARIANCE
    # It leaves the model unless the log of its Bayes factor reaches this.
    gate: float = -math.inf
    directions: Array | None = None  # (cells, columns), where its values are combinations of those
    shares: Array | None = None  # of the rows in each cell, if the values are to average 0

    @property
    def inputs(self) -> tuple[int, ...]:
        return tuple(margin.input for margin in self.margins)

    @property
    def width(self) -> int:
        return self.margins[0].size if self.directions is None else self.directions.shape[1]

    @property
    def has_many_levels(self) -> bool:
        return self.directions is None and self.width > _MANY_LEVELS

    def cells(self, columns: Array) -> Array:
        """Takes the first axis from its columns to its cells."""
        return columns if self.directions is None else self.directions @ columns

    def lookup(self, values: Array) -> Lookup:
        return Lookup(self.margins, values.reshape([own.size for own in self.margins]))


class Rotation(NamedTuple):
    """More lines than rows, as their principal components, which have the same prior."""

    lines: Basis
    matrix: Array  # (lines, components)
    scores: Array  # (rows, components)


@dataclass(frozen=True)
class BlockDesign:
    """The columns are the terms, any rotated lines, and the blocks'. The intercept is first."""

    basis: Basis
    owners: IntArray  # of each term's variance
    sizes: Array  # what multiplies that variance
    gates: Array  # half the squared t statistic that each term needs to stay
    variances: Array  # UNSHRUNK, CHOSEN and LINES
    rotation: Rotation | None
    blocks: list[Block]
    has_diagonal: bool = False  # see cpp/blocks/products.hpp
    # Where terms are dependent but for the rounding of short floats: see `Design.projector`.
    projector: Array | None = None

    @classmethod
    def of(
        cls,
        terms: Terms,
        bounds: Array,
        gates: Array,
        spreads: Array | None,
        rows: Rows,
        may_rotate: bool,
    ) -> BlockDesign:
        """Without blocks. `gates` are the chosen terms', and `spreads` an Objective's."""
        (axes, chosen, amounts), count = terms, len(terms.chosen)
        lines = axes.lines[1:] if amounts and amounts.has_lines else chosen[:0]
        basis = chosen + lines
        # The ends of the ranges give a variance to a hinge that these rows miss.
        inside, ends = basis.spreads(rows.X, rows.threads), basis.spreads(bounds.T, 1)
        spread = _splinefast.merge_spreads(inside, len(rows.X), ends, 2)[1] ** 2
        sizes = 1 / np.where(spread > 0, spread, 1)
        owners = np.repeat([CHOSEN, LINES], [count, len(lines)])
        if axes.unshrunk is not None:
            owners[:count][axes.unshrunk[chosen.groups]] = UNSHRUNK
        variances, rotation = np.array([MOST_VARIANCE, 1.0, 1.0]), None
        if amounts:
            variances[1:] = 1 / (len(rows.X) * np.array(amounts[:2]))
            if spreads is not None:
                sizes[count:] *= spreads[lines.groups] ** (2 * amounts.exponent)
        if may_rotate and len(lines) > len(rows.X):
            deviations = np.sqrt(sizes[count:])
            values = lines.values(rows.X) * deviations
            components = principal_components(values, scale=False, threads=rows.threads)
            matrix = components.directions * deviations[:, None]
            rotation = Rotation(
                lines, matrix, components.scores(values) + components.mean @ components.directions
            )
            basis, owners, sizes = chosen, owners[:count], sizes[:count]
        owners[0] = NO_PRIOR
        gates = np.append(gates, np.full(len(basis) - count, -np.inf))
        return cls(basis, owners, sizes, gates, variances.clip(LEAST_VARIANCE), rotation, [])

    def with_dependencies(self, terms: BoolArray, root: Root) -> BlockDesign:
        """Those among some terms, whose root this is, are made exact."""
        if (part := Design(root).projector) is None:
            return self
        projector = np.eye(len(terms))
        projector[np.ix_(terms, terms)] = part
        return replace(self, projector=projector)

    def with_blocks(self, blocks: list[Block], width: int) -> BlockDesign:
        """`width` is the family's."""
        blocks = sorted(blocks, key=lambda own: own.width * own.has_many_levels)
        has_diagonal = any(own.has_many_levels for own in blocks)
        design = replace(self, blocks=blocks, has_diagonal=has_diagonal)
        levels = design.starts[-1] - design.size
        if (
            design.size * width > _MOST_UNKNOWNS
            or levels * design.size * width**2 > _MOST_LEVEL_PRODUCTS
        ):
            raise ValueError(
                f"the model has {design.size * width:,} coefficients beside the {levels:,} levels "
                f"of its largest category or its groups. The limits are {_MOST_UNKNOWNS:,}, and "
                f"{_MOST_LEVEL_PRODUCTS:,} for their product: merge some levels or classes"
            )
        return design

    @cached_property
    def starts(self) -> list[int]:
        """Where each block's columns start, and where the last one's end."""
        dense = len(self.basis) + (0 if self.rotation is None else self.rotation.matrix.shape[1])
        return np.cumsum([dense, *(own.width for own in self.blocks)]).tolist()

    @property
    def size(self) -> int:
        """The columns before any diagonal block."""
        return self.starts[-1 - self.has_diagonal]

    @property
    def spans(self) -> list[slice]:
        return list(map(slice, self.starts, self.starts[1:]))

    @cached_property
    def terms(self) -> Basis:
        """With any rotated lines. A line that is also chosen comes twice."""
        return self.basis if self.rotation is None else self.basis + self.rotation.lines

    def on_terms(self, columns: Array) -> Array:
        """Takes the first axis from the columns to the `terms`."""
        own = columns[: len(self.basis)]
        if self.rotation is None:
            return own
        return np.vstack([own, self.rotation.matrix @ columns[len(own) : self.starts[0]]])

    def products(
        self, X: Array, top: int, weights: Array, sides: Array, threads: int
    ) -> tuple[Array, Array]:
        """For a run of rows that starts at `top`. See cpp/blocks/products.hpp."""
        extra = X[:, :0] if self.rotation is None else self.rotation.scores[top : top + len(X)]
        blocks = [own.margins for own in self.blocks], [own.directions for own in self.blocks]
        columns = X, self.basis.records, extra, *blocks, self.has_diagonal
        return _splinefast.block_products(*columns, np.ascontiguousarray(weights), sides, threads)

    def priors(self) -> tuple[IntArray, Array, Array]:
        """Each column's owner and size, and each owner's variance with its limits."""
        widths = np.diff([len(self.basis), *self.starts])
        later = (LINES + np.arange(len(widths))).repeat(widths)
        owners = np.append(self.owners, later)[: self.size]
        sizes = np.append(self.sizes, np.ones(self.size - len(self.sizes)))
        limits = [(own, LEAST_VARIANCE, MOST_VARIANCE) for own in self.variances[1:].tolist()]
        limits += [(max(own.variance, own.least), own.least, own.most) for own in self.blocks]
        return owners, sizes, np.array([(MOST_VARIANCE,) * 3, *limits])

    def ungated(self) -> BlockDesign:
        """From which nothing may leave."""
        blocks = [own._replace(gate=-np.inf) for own in self.blocks]
        return replace(self, gates=np.full_like(self.gates, -np.inf), blocks=blocks)

    def with_variances(self, values: Array) -> BlockDesign:
        pairs = zip(self.blocks, values[3:].tolist(), strict=True)
        blocks = [own._replace(variance=value) for own, value in pairs]
        return replace(self, variances=values[:3], blocks=blocks)

    def narrowed(self, terms: BoolArray, blocks: BoolArray) -> tuple[BlockDesign, BoolArray]:
        """With these terms and blocks, and which of the columns that leaves."""
        extra = np.ones(self.starts[0] - len(terms), bool)
        columns = np.concatenate([terms, extra, blocks.repeat(np.diff(self.starts))])
        design = BlockDesign(
            self.basis[terms],
            self.owners[terms],
            self.sizes[terms],
            self.gates[terms],
            self.variances,
            self.rotation,
            [own for own, is_kept in zip(self.blocks, blocks, strict=True) if is_kept],
            self.has_diagonal and bool(blocks[-1]),
            None if self.projector is None else self.projector[np.ix_(terms, terms)],
        )
        return design, columns
