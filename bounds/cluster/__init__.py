"""Bounds for the cluster problem."""
