"""Budgeted Maximum Multiset Multicover, and what its fractional form shares with it."""
