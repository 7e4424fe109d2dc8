"""Plans the scans, runs them, judges the measurements and marks the rows, with the public DataFrame API alone."""
