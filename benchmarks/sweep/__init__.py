"""Times the engine alone, across its features and on awkward data, to show where it is slowest."""
