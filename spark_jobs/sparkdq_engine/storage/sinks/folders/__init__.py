"""Sinks that are folders of files, which the engine stages and publishes itself."""
