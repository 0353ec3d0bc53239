"""Models of WTCO."""
