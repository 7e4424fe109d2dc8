"""What a Spark session can do: files, caches, settings and plans. It knows nothing of rules or formats."""
