"""The Spark engine: an instance in shards of subscribers, and the kernels run over them."""
