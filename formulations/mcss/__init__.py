"""Models of MCSS."""
