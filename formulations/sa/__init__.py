"""Models of subscriber assignment."""
