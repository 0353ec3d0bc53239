"""Solving from a start."""
