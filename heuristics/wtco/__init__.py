"""Heuristics and searches for WTCO."""
