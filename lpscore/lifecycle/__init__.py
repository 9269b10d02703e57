"""Samples, rejects, cutoffs, swap sets, segments and monitoring."""
