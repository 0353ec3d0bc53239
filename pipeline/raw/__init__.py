"""Raw files as Spark rows: `source` looks at them without Spark, and `rows` reads them with it."""
