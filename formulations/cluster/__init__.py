"""The cluster problem as its solvers see it, and its model."""
