"""The papers' workloads."""
