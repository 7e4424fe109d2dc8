"""The driver's process: its session, its output and its exit status."""
