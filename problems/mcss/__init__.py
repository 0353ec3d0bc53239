"""Minimum cost subscriber satisfaction."""
