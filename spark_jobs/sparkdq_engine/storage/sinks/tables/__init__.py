"""Sinks that commit a write by themselves: tables, databases and other connectors."""
