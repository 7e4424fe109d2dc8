"""Every rule type, named format and check function, each on its own."""

from collections.abc import Iterator
from dataclasses import replace

from pyspark.sql import SparkSession

from benchmarks import datasets
from benchmarks.datasets import Dataset, draw, spoil
from benchmarks.sweep.case import Case, Spec, check, made, validating
from benchmarks.workloads import EMAIL
from sparkdq_engine.checks.registry import FUNCTIONS, RULE_TYPES

_TEXTS = {
    "uuid": r"regexp_replace(md5(string(id)), '(.{8})(.{4})(.{4})(.{4})(.{12})', '$1-$2-$3-$4-$5')",
    "phone": f"concat('+1 555 ', 1000000 + {draw('phone', 9_000_000)})",
    "url": f"concat('https://example.com/item/', {draw('url', 10**6)})",
    "ipv4": f"concat_ws('.', 10, {draw('a', 256)}, {draw('b', 256)}, {draw('c', 256)})",
    "ipv6": f"concat('2001:db8::', hex({draw('d', 65_536)}), ':', hex({draw('e', 65_536)}))",
    "digits": f"string(10000000000 + {draw('digits', 10**10)})",
    "long_digits": f"string(10000000000000 + {draw('long digits', 10**13)})",
    "fraction": f"string({draw('fraction', 10_000)} / 100)",
    "flag": f"string({draw('flag', 2)} = 0)",
    "day": f"string(date_add(DATE '2020-01-01', int({draw('day', 2_000)})))",
    "moment": f"string(timestamp_seconds(1600000000 + {draw('moment', 10**8)}))",
    "document": f"to_json(named_struct('id', id, 'size', {draw('size', 100)}))",
}
_COLUMNS_BY_FORMAT = {
    **{name: name for name in ("email", "uuid", "phone", "url", "ipv4", "ipv6")},
    **dict.fromkeys(("integer", "alphanumeric", "cpf"), "digits"),
    **dict.fromkeys(("credit_card", "cnpj"), "long_digits"),
    **dict.fromkeys(("decimal", "number", "percentage"), "fraction"),
    "ip": "ipv4",
    "boolean": "flag",
    "date": "day",
    "timestamp": "moment",
}
_STATUSES = list(datasets.STATUSES)
_NONE = {"must_be": "= 0"}
_SOME = {"must_be": "> 0"}

_TYPE_FORM: dict[str, Spec] = {
    "not_null": {"columns": ["customer_id", "email"]},
    "unique": {"columns": ["order_id"]},
    "range": {"column": "amount", "min": 0, "max": 10_000},
    "regex": {"column": "email", "pattern": EMAIL},
    "row_count": {"min": 1},
    "schema": {"required_columns": ["order_id"], "column_types": {"amount": "double"}},
    "sql": {"failed_rows": "SELECT * FROM _validation_df WHERE amount > 10000"},
    "distinct_count": {"column": "email", **_SOME},
    "duplicate_count": _NONE,
    "duplicate_percent": {"columns": ["customer_id", "sku"], **_NONE},
    "freshness": {"column": "ordered_at", "must_be": "< 1d"},
    **{f"missing_{unit}": {"column": "country", "missing_values": ["XX"], **_NONE} for unit in ("count", "percent")},
    **{f"invalid_{unit}": {"column": "status", "valid_values": _STATUSES, **_NONE} for unit in ("count", "percent")},
    **{name: {"column": "unit_price", **_SOME} for name in ("min", "max", "avg", "mean", "sum", "stddev")},
}
_CHECK_FORM: dict[str, Spec] = {
    **{name: {"column": "email"} for name in ("is_not_null", "is_null", "is_not_empty", "is_empty", "is_valid_email")},
    **{name: {"column": "email", "trim_strings": True} for name in ("is_not_null_and_not_empty", "is_null_or_empty")},
    **{name: {"column": "status", "allowed": _STATUSES} for name in ("is_in_list", "is_not_null_and_is_in_list")},
    **{name: {"column": "amount", "min_limit": 0, "max_limit": 9_999} for name in ("is_in_range", "is_not_in_range")},
    **{name: {"column": "quantity", "limit": 10} for name in ("is_not_less_than", "is_not_greater_than")},
    **{name: {"column": "amount", "value": 5, "abs_tolerance": 0.5} for name in ("is_equal_to", "is_not_equal_to")},
    **{name: {"column": "ordered_at", "offset": 60} for name in ("is_not_in_future", "is_not_in_near_future")},
    **{name: {"column": "discount"} for name in ("is_latitude", "is_longitude")},
    "is_not_null_and_not_empty_array": {"column": "tags"},
    "is_not_in_list": {"column": "status", "forbidden": ["LOST"], "case_sensitive": False},
    "regex_match": {"column": "email", "regex": EMAIL},
    "is_valid_date": {"column": "day", "date_format": "yyyy-MM-dd"},
    "is_valid_timestamp": {"column": "moment"},
    "is_older_than_n_days": {"column": "ordered_at", "days": 1},
    "is_older_than_col2_for_n_days": {"column1": "ordered_at", "column2": "shipped_at", "days": 1},
    "is_data_fresh": {"column": "ordered_at", "max_age_minutes": 60},
    "is_valid_json": {"column": "document"},
    "has_json_keys": {"column": "document", "keys": ["id", "size"]},
    "has_valid_json_schema": {"column": "document", "schema": "id BIGINT, size INT"},
    "is_valid_uuid": {"column": "uuid"},
    "is_valid_ipv4_address": {"column": "ipv4"},
    "is_valid_ipv6_address": {"column": "ipv6"},
    "is_ipv4_address_in_cidr": {"column": "ipv4", "cidr_block": "10.0.0.0/8"},
    "is_ipv6_address_in_cidr": {"column": "ipv6", "cidr_block": "2001:db8::/32"},
    "has_valid_string_case": {"column": "email", "case": "title"},
    "sql_expression": {"expression": "amount >= unit_price * discount"},
    "is_unique": {"columns": ["uuid"]},
    "is_aggr_not_greater_than": {"column": "*", "limit": 100, "group_by": ["customer_id"]},
    "is_aggr_not_less_than": {"column": "email", "limit": 1, "aggr_type": "count_distinct"},
    "is_aggr_equal": {"column": "amount", "limit": 1, "aggr_type": "percentile", "aggr_params": {"percentile": 0.5}},
    "is_aggr_not_equal": {"column": "amount", "limit": 0, "aggr_type": "sum"},
    "foreign_key": {"columns": ["uuid"], "ref_columns": ["uuid"], "ref_df_name": "twin"},
    "compare_datasets": {"columns": ["uuid"], "ref_columns": ["uuid"], "ref_df_name": "twin"},
    "sql_query": {
        "query": "SELECT sku, sum(amount) < 0 AS condition FROM {{ input_view }} GROUP BY sku",
        "merge_columns": ["sku"],
    },
    "has_valid_schema": {"ref_df_name": "twin"},
    "has_no_outliers": {"column": "amount"},
    "is_data_fresh_per_time_window": {"column": "ordered_at", "window_minutes": 60, "min_records_per_window": 1},
}
# It needs a text source, so the formats group times it.
_TIMED_ELSEWHERE = {"malformed_rows"}


def cases(spark: SparkSession, rows: int) -> Iterator[Case]:
    table = spark.read.parquet(made(spark, _varied_orders(rows)))
    rules = {name: {"type": name, **keys} for name, keys in _TYPE_FORM.items()}
    rules |= {name: check(name, **arguments) for name, arguments in _CHECK_FORM.items()}
    if untimed := {*RULE_TYPES, *FUNCTIONS} - set(rules) - _TIMED_ELSEWHERE:
        raise LookupError(f"The sweep has no example of {', '.join(sorted(untimed))}")
    for name, column in _COLUMNS_BY_FORMAT.items():
        rules[f"valid_format: {name}"] = {"type": "invalid_count", "column": column, "valid_format": name, **_NONE}
    for name, rule in rules.items():
        yield validating(name, rows, table, [rule], twin=table)


def _varied_orders(rows: int) -> Dataset:
    orders = datasets.orders(rows)
    columns = orders.columns | {name: spoil(name, text, (1_000, "'n/a'")) for name, text in _TEXTS.items()}
    columns["tags"] = f"array_repeat('tag', int({draw('tags', 4)}))"
    columns["shipped_at"] = f"{orders.columns['ordered_at']} + make_dt_interval(int({draw('shipping', 9)}))"
    return replace(orders, name="varied_orders", columns=columns)
