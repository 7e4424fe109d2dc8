"""The report, and the earlier runs that it holds."""
