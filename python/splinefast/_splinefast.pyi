from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, overload

import numpy as np

from splinefast._inputs import Array, BoolArray, IntArray, Records

compiler: str
tie_tolerance: float
term_dtype: np.dtype[np.void]

# Records, RSS, rank and degrees of freedom.
_Model: TypeAlias = tuple[Records, float, int, float]
# For each block, the input, the size and the nodes of each margin.
_Blocks: TypeAlias = Sequence[Sequence[tuple[int, int, Array]]]
_Progress: TypeAlias = Callable[[float], object] | None

class NotFiniteError(ValueError): ...

def best_instruction_set() -> int: ...
def instruction_set() -> int: ...
def use_instruction_set(set: int, /) -> None: ...
def default_threads() -> int: ...
def quota_cores(root: str, /) -> int: ...
def share_threads(tasks: int, /) -> int: ...
def set_thread_limit(threads: int, /) -> None: ...

class SharedTeam:
    def __enter__(self) -> None: ...
    def __exit__(self, *error: object) -> None: ...

def all_finite(array: Array, threads: int, /) -> bool: ...
def fit_components(
    x: Array,
    y: Array,
    weights: Array | None,
    partial: bool,
    scale: bool,
    count: int,
    threads: int,
    rtol: Array | None = None,
    /,
) -> dict[str, Array]: ...
def validate_components(
    x: Array,
    y: Array,
    weights: Array | None,
    partial: bool,
    scale: bool,
    count: int,
    threads: int,
    rtol: Array | None = None,
    /,
) -> tuple[Array, IntArray, int]: ...
def project_centred(x: Array, means: Array, matrix: Array, threads: int, /) -> Array: ...
def least_squares(
    a: Array,
    b: Array,
    weights: Array | None,
    rtol: float,
    intercept: bool,
    threads: int,
    method: int = 0,
    rounding_scales: Array | None = None,
    penalties: Array | None = None,
    constraints: tuple[Array, Array, float] | None = None,
    /,
) -> tuple[Any, ...]: ...
def ridge_path(
    a: Array,
    b: Array,
    weights: Array | None,
    penalties: Array,
    rtol: float,
    rounding_scales: Array | None,
    threads: int,
    /,
) -> tuple[Array, Array, Array, Array]: ...
def least_norm(g: Array, h: Array, rtol: float, threads: int, /) -> tuple[bool, Array, Array]: ...

class HuangSolver:
    @overload
    def __init__(self, unknowns: int, /) -> None: ...
    @overload
    def __init__(
        self, search_vectors: Array, triangle: Array, uncertainties: Array, x: Array, /
    ) -> None: ...
    def add(self, a: Array, b: Array, rtol: float, error: float, threads: int, /) -> IntArray: ...
    def rank(self) -> int: ...
    def x(self) -> Array: ...
    def search_vectors(self) -> Array: ...
    def triangle(self) -> Array: ...
    def uncertainties(self) -> Array: ...

class Solver:
    def __init__(
        self,
        a: Array,
        weights: Array | None,
        rtol: float,
        intercept: bool,
        rounding_scales: Array | None,
        threads: int,
        method: int = 0,
        /,
    ) -> None: ...
    def solve(self, b: Array, threads: int, refine: bool = True, /) -> tuple[Any, ...]: ...
    def covariance_factor(self, is_basic: bool, threads: int, /) -> Array: ...
    def search_vectors(self, threads: int, /) -> Array: ...
    def leverages(self, threads: int, /) -> Array: ...
    def dependencies(self, threads: int, /) -> Array: ...
    def rank(self) -> int: ...
    def root(self) -> Array: ...

def cut_at_values(terms: Records, x: Array, threads: int, /) -> list[Array]: ...
def cut_between(terms: Records, grids: Array, profiles: Array, count: int, /) -> list[Array]: ...
def tally_cells(
    x: Array,
    y: Array,
    weights: Array | None,
    terms: Records,
    coefficients: Array,
    degree: int,
    edges: list[Array],
    threads: int,
    /,
) -> tuple[Array, float]: ...
def propose_knots(
    terms: Records,
    degree: int,
    edges: list[Array],
    cells: Array,
    centres: Array,
    profiles: Array,
    min_segment: int,
    freedoms: IntArray,
    knot_penalties: Array,
    power_penalties: Array,
    rss: float,
    room: float,
    most: int,
    threads: int,
    /,
) -> tuple[Records, float]: ...
def profile_columns(
    x: Array, probabilities: Array, skips_gaps: bool, spreads_ties: bool, threads: int, /
) -> Array: ...
def place_grids(profiles: Array, shares: Array, is_uniform: bool, degree: int, /) -> Array: ...
def without_slivers(profiles: Array, points: Array, degree: int, /) -> Array: ...
def as_grids(vectors: list[Array], /) -> Array: ...
def unpadded(matrix: Array, /) -> list[Array]: ...
def place_axes(
    profiles: Array, points: Array, degree: int, linear: BoolArray | None, /
) -> tuple[Array, Array, IntArray]: ...
def spreads(columns: Array, weights: Array | None, /) -> tuple[Array, Array]: ...
def merge_spreads(own: Array, own_weight: float, others: Array, weight: float, /) -> Array: ...
def standard_scales(means: Array, deviations: Array, /) -> Array: ...
def gcv_of(rss: Any, df: Any, rows: int, /) -> Any: ...
def score_candidates(
    x: Array,
    y: Array,
    weights: Array | None,
    weight_unit: float,
    knots: Array,
    degree: int,
    rtol: Array | None,
    threads: int,
    /,
) -> tuple[Array, IntArray]: ...
def textbook_terms(knots: list[Array], degree: int, /) -> Records: ...
def fill_basis(x: Array, terms: Records, out: Array, threads: int, /) -> None: ...
def evaluate_spline(
    x: Array, terms: Records, coefficients: Array, bounds: Array, reaches: Array, threads: int, /
) -> Array: ...
def evaluate_forms(
    x: Array,
    terms: Records,
    coefficients: Array,
    bounds: Array,
    reaches: Array,
    factor: Array,
    scales: Array | None,
    threads: int,
    /,
) -> Array: ...
def reaches_of(
    root: Array,
    terms: Records,
    bounds: Array,
    splines: list[tuple[Records, Array]],
    threads: int,
    /,
) -> list[Array]: ...
def look_up(x: Array, blocks: _Blocks, values: Array, threads: int, /) -> Array: ...
def block_products(
    x: Array,
    terms: Records,
    extra: Array,
    blocks: _Blocks,
    directions: Sequence[Array | None],
    has_diagonal: bool,
    weights: Array,
    sides: Array,
    threads: int,
    /,
) -> tuple[Array, Array]: ...
def pair_scores(
    x: Array, blocks: _Blocks, directions: Sequence[Array | None], residuals: Array, threads: int, /
) -> list[Array]: ...
def solve_mixed(
    gram: Array,
    levels: Array,
    diagonal: Array,
    squares: float,
    rows: float,
    dispersion: float,
    owners: IntArray,
    sizes: Array,
    variances: Array,
    units: Array,
    steps: int,
    tolerance: float,
    threads: int,
    /,
) -> tuple[Array, Array, Array, Array, float, Array, Array]: ...
def textbook_map(
    terms: Records, predictors: int, degree: int, centre: float, /
) -> tuple[IntArray, IntArray, Array, int]: ...
def union_of(models: list[Records], /) -> tuple[Records, list[IntArray]]: ...
def knots_of(models: list[Records], predictors: int, /) -> Array: ...

class Dictionary:
    def __init__(
        self,
        centres: Array,
        scales: Array,
        powers: IntArray,
        knots: Array,
        degree: int,
        response_centres: Array,
        response_scales: Array,
        rtol: Array | None = None,
        /,
    ) -> None: ...
    def terms(self) -> Records: ...

class AutomaticSearch:
    def __init__(
        self, knot_penalties: Array, power_penalties: Array, min_segment: int, held: Records, /
    ) -> None: ...

class Prior:
    def __init__(
        self, knot_chances: Array, power_chances: Array, spreads: Array, exponents: list[float], /
    ) -> None: ...

class Sample:
    def __init__(
        self, dictionary: Dictionary, x: Array, y: Array, weights: Array | None, threads: int, /
    ) -> None: ...
    @staticmethod
    def from_moments(
        dictionary: Dictionary,
        gram: Array,
        scale: float,
        tallies: Array,
        rows: int,
        threads: int,
        /,
    ) -> Sample: ...
    def search_fixed(
        self,
        counts: IntArray,
        is_aligned: bool,
        knot_penalty: float,
        min_segment: int,
        may_relax: bool,
        keep: int,
        progress: _Progress,
        /,
    ) -> tuple[list[_Model], bool]: ...
    def search_automatic(
        self, options: AutomaticSearch, keep: int, progress: _Progress, /
    ) -> list[_Model]: ...
    def search_shrunk(
        self, options: AutomaticSearch, prior: Prior, count: int, progress: _Progress, /
    ) -> list[tuple[_Model, list[tuple[float, float, float]]]]: ...
    def hidden_bulks(self, excess: float, /) -> list[tuple[int, float, float]]: ...
    def score(self, knots: Array, per_predictor: int, /) -> tuple[Array, IntArray]: ...
    def root(self, terms: Records, growth_limit: float, /) -> tuple[Array, Array]: ...
    def moments(self, scale: float, /) -> tuple[Array, Array]: ...
