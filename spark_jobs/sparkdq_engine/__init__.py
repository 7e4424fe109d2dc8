"""A data-quality engine for Spark."""
