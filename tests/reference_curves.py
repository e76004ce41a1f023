"""Curves at sites for the tests, and slow, obvious versions of what is computed from them."""

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import softmax

from reference_data import data_path


def sites(count=60, times=24, missing=0.2, field=3.0, classes=3, seed=0):
    """Two curves, a class and coordinates. The class follows two factors and the position."""
    random = np.random.default_rng(seed)
    coords, factors = random.random((count, 2)), random.standard_normal((count, 3))
    angles = np.pi * np.outer([1, 2, 3], np.linspace(0, 1, times))
    waves = np.stack([np.sin(angles), np.cos(angles)], axis=1)
    curves = np.einsum("sm,mvt->svt", factors * [3, 2, 1], waves)
    curves += 0.3 * random.standard_normal(curves.shape)
    curves[random.random(curves.shape) < missing] = np.nan
    turns = 2 * np.pi * np.arange(classes) / classes
    logits = 2 * factors[:, :2] @ [np.cos(turns), np.sin(turns)]
    logits += field * np.sin(5 * coords[:, :1] + 3 * coords[:, 1:] + turns)
    return curves, np.argmax(logits + random.gumbel(size=logits.shape), axis=1), coords


def stations(name, variables):
    """The curves, classes and coordinates of a reference set's stations that have any data."""
    table = pd.read_csv(data_path(f"curves/{name}_stations.csv"), index_col="station")
    daily = pd.read_csv(data_path(f"curves/{name}_daily.csv"), index_col=[0, 1])
    curves = np.stack([daily[column].unstack().loc[table.index] for column in variables], axis=1)
    seen = ~np.isnan(curves).all(axis=(1, 2))
    table = table[seen]
    return curves[seen], table.iloc[:, -1].to_numpy(str), table[["lon", "lat"]].to_numpy()


def dense_laplace(kernel, labels, classes):
    """The dual, log evidence and posterior covariance, over all K logits with dense matrices."""
    prior = np.kron(kernel, np.eye(classes))
    identity, targets = np.eye(len(prior)), np.eye(classes)[labels]
    dual = np.zeros_like(targets)
    for step in range(40):
        probabilities = softmax(kernel @ dual, axis=1)
        weights = block_diag(*(np.diag(row) - np.outer(row, row) for row in probabilities))
        system = identity + weights @ prior
        change = np.linalg.solve(system, (targets - probabilities - dual).ravel())
        dual += min(1, 0.2 * (step + 1)) * change.reshape(dual.shape)
    fit = np.log(probabilities[targets == 1]).sum() - np.trace(dual.T @ kernel @ dual) / 2
    return dual, fit - np.linalg.slogdet(system)[1] / 2, prior @ np.linalg.inv(system)
