"""Stages that each improve a card or its bound. plan.py says which of them run."""
