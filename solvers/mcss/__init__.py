"""The methods of MCSS."""
