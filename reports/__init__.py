"""Tables that compare results."""
