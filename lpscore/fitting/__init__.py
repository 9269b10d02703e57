"""Objectives, rules, the LP, the integer search, the baselines and the estimators."""
