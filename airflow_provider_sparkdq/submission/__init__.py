"""Stages a suite, starts spark-submit, and reads the result back."""
