"""Timings of the engine against its peers (`python -m benchmarks`) and on its own (`python -m benchmarks.sweep`)."""
