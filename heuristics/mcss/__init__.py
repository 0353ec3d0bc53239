"""Selecting pairs and packing them onto machines."""
