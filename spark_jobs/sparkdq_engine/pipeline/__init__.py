"""Joins storage and execution into one run of a suite."""
