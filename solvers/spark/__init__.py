"""The methods of the Spark engine."""
