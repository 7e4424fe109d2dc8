"""CSV and JSON. Spark's own readers misread several common forms of both without a word, so these check more."""
