"""The methods of B3M and F-B3M."""
