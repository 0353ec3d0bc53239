"""The method `coreset`, a module for each problem. No core ever gives a bound."""
