"""Estimators that follow scikit-learn's conventions. They hold options, and delegate."""
