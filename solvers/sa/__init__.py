"""The methods for subscriber assignment."""
