"""Upper bounds for B3M and F-B3M."""
