"""Standard errors, tests and intervals. Nothing here imports an estimator."""
