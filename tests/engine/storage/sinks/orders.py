"""Three orders, of which the second is invalid and the third has a warning."""

RULES = [{"type": "range", "column": "qty", "min": 1}, {"type": "not_null", "column": "note", "criticality": "warn"}]
ORDERS = [[1, 5, "a", "mon"], [2, 0, "b", "mon"], [3, 7, None, "tue"]]
