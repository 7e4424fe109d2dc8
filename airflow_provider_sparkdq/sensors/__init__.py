"""Tasks that wait until data is good."""
