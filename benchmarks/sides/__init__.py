"""One module a tool. Each has `run(spark, workload) -> Answers` and is imported only in that tool's environment."""

from dataclasses import dataclass, field

from benchmarks.rules import AGGREGATES, Counting


@dataclass(frozen=True)
class Side:
    name: str
    title: str
    counting: dict[str, Counting] = field(default_factory=dict)
    """By kind of rule, where it differs from the engine's."""


ENGINE = Side("sparkdq", "sparkdq")
SUBMITTED_ENGINE = Side("spark-submit", "sparkdq by plain spark-submit")
SIDES = {
    side.name: side
    for side in (
        ENGINE,
        SUBMITTED_ENGINE,
        Side("soda", "Soda Core", {"regex": Counting.NULLS_PASS, "unique": Counting.REPEATED_KEYS}),
        Side("gx", "Great Expectations", {"regex": Counting.NULLS_PASS}),
        Side("sparquet", "Sparquet", {"unique": Counting.SURPLUS_ROWS}),
        Side(
            "cuallee",
            "cuallee",
            {"range": Counting.NULLS_FAIL, "list": Counting.NULLS_FAIL, "unique": Counting.SURPLUS_ROWS}
            | dict.fromkeys(AGGREGATES, Counting.VERDICT_ONLY),
        ),
        Side("group_by", "plain group-by"),
    )
}
