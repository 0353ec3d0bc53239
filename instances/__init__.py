"""Instance and plan folders, generators and bundled examples."""
