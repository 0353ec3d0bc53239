"""Models of a placement that may move only so many pairs."""
