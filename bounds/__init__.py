"""Bounds on the optimum, each valid for every plan that the checker accepts."""
