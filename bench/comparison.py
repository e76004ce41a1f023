"""Our held-out losses beside the peers' stored ones."""

from functools import cache

import pandas as pd
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import splinefast as sf
from bench.held_out import held_out, sets_of
from bench.rows import marked
from bench.stored import stored


@cache
def shapes(task):
    """Each set's rows and predictors."""
    return {name: X.shape for name, X, _ in sets_of(task)}


@cache
def ours(task, estimator="SplineRegressor", **options):
    """Each set's loss, and the CPU seconds of a fit on one thread, as for the peers."""
    model = getattr(sf, estimator)(n_threads=1, **options)
    with threadpool_limits(1):
        figures = {name: held_out(task, model, X, y) for name, X, y in sets_of(task)}
    return pd.DataFrame(figures, index=["loss", "seconds"]).T


def theirs(task, peer):
    """The same for a peer, with NaN for a set that is not stored."""
    figures = stored()[task].get(peer, {"sets": {}})["sets"]
    return pd.DataFrame(figures, index=["loss", "seconds"], dtype=float).T.reindex(shapes(task))


def settings(task, *peers):
    """A list of the peers' versions and settings."""
    entries = stored()[task]
    return "\n".join(
        f"- {peer}: {entries[peer]['package']}, {entries[peer]['settings']}."
        for peer in peers
        if peer in entries
    )


def cell(ratio, goal=None):
    return "" if pd.isna(ratio) else marked(f"{ratio:.3f}", goal is not None and ratio > goal)


def set_rows(task, ratios, limits=None):
    """A row for each set of the frame `ratios`. `limits` has some columns' goals for every set."""
    for name, own in ratios.iterrows():
        rows, predictors = shapes(task)[name]
        cells = {column: cell(own[column], (limits or {}).get(column)) for column in ratios}
        yield {"Data": f"{name}, {rows:,} × {predictors}", **cells}


def mean_of(ratios):
    return gmean(ratios.dropna()) if ratios.notna().any() else None


def mean_rows(ratios, goals=None, name="Geometric mean"):
    """Each column's mean over the sets that it has, and then the goals for those."""
    means = {column: cell(mean_of(ratios[column]), (goals or {}).get(column)) for column in ratios}
    yield {"Data": f"*{name}*", **means}
    if goals:
        yield {"Data": "*Goal*", **{column: f"{goal:g}" for column, goal in goals.items()}}
