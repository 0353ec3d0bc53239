"""WTCO: the lightest overlay in which the subscribers of each topic are connected."""
