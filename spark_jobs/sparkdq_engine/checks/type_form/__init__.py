"""The rules of the type form. Importing this package registers them."""

from sparkdq_engine.checks.type_form import metric_rules, row_rules, table_rules

__all__ = ["metric_rules", "row_rules", "table_rules"]
