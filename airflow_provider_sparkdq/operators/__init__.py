"""The gate, and the branch that follows it."""
