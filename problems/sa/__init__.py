"""Subscriber assignment: which broker each content subscriber joins."""
