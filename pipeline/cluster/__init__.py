"""A cluster's clients, from its export or from tables, to an instance and today's plan."""
