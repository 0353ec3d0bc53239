"""The inputs of ``ingest``: which column plays which role, rows on Spark, and latencies."""
