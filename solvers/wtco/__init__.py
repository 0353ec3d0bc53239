"""The methods of WTCO."""
