"""The Spark engine: an instance in shards of subscribers, and the methods that run over them."""
