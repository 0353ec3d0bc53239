"""Lower bounds for WTCO."""
