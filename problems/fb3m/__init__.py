"""Fractional Budgeted Maximum Multiset Multicover."""
