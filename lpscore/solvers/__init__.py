"""Linear and mixed-integer programs and their solvers. Knows nothing of scorecards."""
