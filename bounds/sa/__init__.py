"""Bounds for subscriber assignment."""
