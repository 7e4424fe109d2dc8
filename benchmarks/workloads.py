"""The data and the rules of each comparison."""

from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from benchmarks import datasets
from benchmarks.datasets import Dataset
from benchmarks.paths import OUTPUT
from benchmarks.rules import REFERENCE, Rule

PEERS = ("soda", "gx", "sparquet", "cuallee")
EMAIL = r"^[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}$"
SKU = r"^[A-Z]{3}-[0-9]{5}$"


@dataclass(frozen=True)
class Workload:
    name: str
    data: Dataset
    rules: tuple[Rule, ...]
    rivals: tuple[str, ...] = PEERS
    reference: Dataset | None = None
    splits_rows: bool = False
    whole_process: bool = False

    @property
    def datasets(self) -> list[Dataset]:
        return [self.data, self.reference] if self.reference else [self.data]

    def references(self, spark: SparkSession) -> dict[str, DataFrame]:
        return {REFERENCE: self.reference.read(spark)} if self.reference else {}

    def sink(self, side: str, name: str) -> Path:
        return OUTPUT / self.name / side / name


def order_rules(rows: int) -> tuple[Rule, ...]:
    required = [column for column in datasets.orders(rows).columns if column != "discount"]
    return (
        *(Rule("not_null", (column,)) for column in required),
        Rule("range", ("quantity",), (1, 100)),
        Rule("range", ("unit_price",), (0, 1_000)),
        Rule("range", ("amount",), (0, 10_000)),
        Rule("range", ("discount",), (0.0, 0.5)),
        Rule("list", ("status",), datasets.STATUSES),
        Rule("list", ("country",), datasets.COUNTRIES),
        Rule("regex", ("email",), (EMAIL,)),
        Rule("regex", ("sku",), (SKU,)),
        Rule("unique", ("order_id",)),
        Rule("row_count", (), (1, 2 * rows)),
        Rule("min", ("quantity",), (0, 10)),
        Rule("max", ("discount",), (0, 1)),
        Rule("avg", ("amount",), (100, 5_000)),
        Rule("sum", ("unit_price",), (1, 1_000 * rows)),
    )


def _mixed(name: str, data: Dataset, whole_process: bool = False) -> Workload:
    return Workload(name, data, order_rules(data.rows), whole_process=whole_process)


def _quarantine(data: Dataset) -> Workload:
    row_rules = [rule for rule in order_rules(data.rows) if rule.kind in ("range", "list", "regex", "unique")]
    required = ("order_id", "customer_id", "email", "status", "country", "quantity", "amount", "ordered_at")
    rules = (*(Rule("not_null", (column,)) for column in required), *row_rules)
    # No other peer can split rows.
    return Workload("quarantine", data, rules, rivals=("sparquet",), splits_rows=True)


def _wide(data: Dataset) -> Workload:
    pairs = ((Rule("not_null", (column,)), Rule("range", (column,), (0, 1_000))) for column in data.columns)
    return Workload("wide", data, tuple(rule for pair in pairs for rule in pair))


_LINES = datasets.order_lines(10_000_000)
_KEY_RULES = (
    Rule("unique", ("line_id",)),
    Rule("unique", ("tracking_code",)),
    Rule("unique", ("order_id", "line_number")),
    Rule("foreign_key", ("customer_id",)),
)

WORKLOADS = {
    workload.name: workload
    for workload in (
        _mixed("mixed", datasets.orders(10_000_000)),
        Workload("integer-key", _LINES, _KEY_RULES[:1], (*PEERS, "group_by")),
        Workload("keys", _LINES, _KEY_RULES, (*PEERS, "group_by"), reference=datasets.customers()),
        _wide(datasets.measurements(400_000, width=240)),
        _quarantine(datasets.orders(2_500_000)),
        _mixed("cold", datasets.orders(20_000, files=1), whole_process=True),
    )
}
