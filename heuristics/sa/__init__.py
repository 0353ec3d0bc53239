"""Heuristics for subscriber assignment."""
