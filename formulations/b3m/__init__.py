"""Presolve and models of B3M and F-B3M."""
