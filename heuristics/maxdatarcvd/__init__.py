"""Filling a fixed fleet."""
