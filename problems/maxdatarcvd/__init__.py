"""The most data that a fixed fleet can deliver."""
