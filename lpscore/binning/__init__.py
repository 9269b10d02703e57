"""Candidate edges, weight of evidence and optimal partitions."""
