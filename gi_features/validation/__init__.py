"""Grouped splits, out-of-fold scores and metrics."""
