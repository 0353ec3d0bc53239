"""Placing pairs anew, from a plan that is in service."""
