"""Small changes to a placement that is in service."""
