"""The optimum of the convex relaxation, in which points are real numbers."""
