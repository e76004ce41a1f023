"""Summaries, equations and plots. Nothing here imports an estimator."""
