"""Curves at sites, for the benchmarks."""

import numpy as np
import pandas as pd
from scipy.linalg import cholesky
from scipy.spatial.distance import cdist

from bench.data import data_path

# The wind defines aemet's classes, and so is no predictor.
VARIABLES = {
    "canada": ["temp_c", "log10_precip"],
    "aemet": ["temp_c", "log_precip"],
    "friuli": ["pm10"],
}


def station_set(name):
    """The curves, classes and (longitude, latitude) of the stations that have any observation."""
    stations = pd.read_csv(data_path(f"curves/{name}_stations.csv"), index_col="station")
    daily = pd.read_csv(data_path(f"curves/{name}_daily.csv"), index_col=[0, 1])
    tables = [daily[column].unstack().loc[stations.index] for column in VARIABLES[name]]
    curves = np.stack(tables, axis=1)
    seen = ~np.isnan(curves).all(axis=(1, 2))
    classes, coords = stations.iloc[:, -1].to_numpy(str), stations[["lon", "lat"]].to_numpy()
    return curves[seen], classes[seen], coords[seen]


def simulated_sites(sites, field_sd, times=50, missing=0.2, seed=0):
    """Two noisy curves, one of three classes and the coordinates of sites on the unit square."""
    random = np.random.default_rng(seed)
    coords = random.random((sites, 2))
    factors = random.standard_normal((sites, 4))
    orders = np.arange(1, 5)
    angles = np.pi * np.outer(orders, np.linspace(0, 1, times))
    waves = np.stack([np.sin(angles), np.cos(angles)], axis=1)
    curves = np.einsum("sm,mvt->svt", factors * 2 / orders, waves)
    curves += 0.5 * random.standard_normal(curves.shape)
    curves[random.random(curves.shape) < missing] = np.nan
    logits = factors[:, :3] @ np.array([[1.5, 0, 0], [-1, 1, 0], [0, -1.5, 0]])
    if field_sd:
        root = cholesky(np.exp(-cdist(coords, coords) / 0.2), lower=True)
        logits[:, :2] += field_sd * root @ random.standard_normal((sites, 2))
    return curves, np.argmax(logits + random.gumbel(size=logits.shape), axis=1), coords
