"""What the method `coreset` asks of Spark."""
