"""Bounds that follow from a limit on moves."""
