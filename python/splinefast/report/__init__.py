"""Summaries, equations and plots of a Model, and of plain results."""
