"""Upper bounds on the data received."""
