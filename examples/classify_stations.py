"""Classify simulated air-quality stations from two pollutants and their positions."""

import numpy as np
from matplotlib import pyplot
from sklearn.model_selection import cross_val_score

import splinefast as sf

random = np.random.default_rng(0)
coords = random.uniform((6, 44), (12, 47), (200, 2))  # longitude and latitude
traffic, heating = random.standard_normal((2, 200, 1))
days = np.arange(365)
winter = np.cos(2 * np.pi * days / 365)
no2 = 30 + 6 * traffic + (8 + 2 * traffic) * winter
pm10 = 25 + 2 * traffic + (10 + 5 * heating) * winter
curves = np.stack([no2, pm10], axis=1) + 6 * random.standard_normal((200, 2, 365))
curves[random.random(curves.shape) < 0.2] = np.nan

# Stations near the city are more often urban than their curves suggest.
city = 5 * np.exp(-np.sum((coords - (9.2, 45.5)) ** 2, axis=1) / 2)
logits = np.c_[np.ones(200), 1 + 2 * heating, 2 * traffic[:, 0] + city - 1]
zones = np.array(["rural", "suburban", "urban"])
zone = zones[np.argmax(logits + random.gumbel(size=logits.shape), axis=1)]

model = sf.SpatialFunctionalLogit(times=days, geometry="lonlat")
for name, X in ("curves alone", curves), ("with coordinates", sf.pack_sites(curves, coords)):
    print(
        f"log-loss, {name}: {-cross_val_score(model, X, zone, scoring='neg_log_loss').mean():.2f}"
    )

model.fit(curves, zone, coords=coords)
print(f"{model.n_components_} components, and a field of range {model.range_:.0f} km")
model.plot_components(names=["NO₂", "PM10"])
model.plot_coefficients(names=["NO₂", "PM10"])
model.plot_class_map()
pyplot.show()
