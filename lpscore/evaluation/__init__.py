"""Metrics, resampling, comparisons and experiments."""
