"""Clients on the machines of a cluster: a multilevel start, and local search on the true loads."""
