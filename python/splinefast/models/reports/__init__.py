"""The report methods of the regressors. Each family describes its fit as an `Estimate`."""
