"""Least squares on given terms or components, and the criterion that judges a fit."""
