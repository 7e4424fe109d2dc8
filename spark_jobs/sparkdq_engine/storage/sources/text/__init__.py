"""CSV and JSON. Both are read as lines, surveyed for what would be misread, parsed into text, and then typed."""
