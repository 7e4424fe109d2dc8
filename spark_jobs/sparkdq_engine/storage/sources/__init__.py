"""Reads each kind of source."""
