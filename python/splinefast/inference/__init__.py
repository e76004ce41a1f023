"""Tests, intervals and checks on residuals."""
