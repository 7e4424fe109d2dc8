"""The functions of the check form. Importing this package registers them."""

from sparkdq_engine.checks.check_form import aggregates, bounds, datasets, json_text, presence, queries, texts, times

__all__ = ["aggregates", "bounds", "datasets", "json_text", "presence", "queries", "texts", "times"]
