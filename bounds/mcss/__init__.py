"""Lower bounds on the cost of MCSS."""
