import pytest

from sparkdq_engine.execution.strategy import Caching, Facts, RowsWanted, choose_strategy
from sparkdq_engine.spark.stability import Stability

NEVER, PERHAPS, CERTAINLY = RowsWanted
STABLE, COSTLY, LIVE, VOLATILE = Stability
NONE, FOR_SPEED, FOR_RESULTS = Caching


@pytest.mark.parametrize(
    ("stability", "rows_wanted", "others", "caching"),
    [
        (STABLE, CERTAINLY, {"passes": 9}, NONE),
        (COSTLY, PERHAPS, {}, NONE),
        (COSTLY, NEVER, {"passes": 2}, FOR_SPEED),
        (COSTLY, CERTAINLY, {}, FOR_SPEED),
        (LIVE, PERHAPS, {"passes": 9}, NONE),
        (LIVE, CERTAINLY, {}, FOR_RESULTS),
        (VOLATILE, NEVER, {}, NONE),
        (VOLATILE, NEVER, {"passes": 2}, FOR_RESULTS),
        (VOLATILE, NEVER, {"has_tolerance": True}, FOR_RESULTS),
        (VOLATILE, PERHAPS, {"plain": True}, FOR_RESULTS),
    ],
)
def test_the_input_is_cached_where_a_second_read_would_differ_or_cost(stability, rows_wanted, others, caching):
    assert choose_strategy(Facts(input=stability, rows_wanted=rows_wanted, **others)).input is caching


@pytest.mark.parametrize(
    ("rows_wanted", "others", "counts_from_flags", "flags"),
    [
        (PERHAPS, {}, False, NONE),
        (NEVER, {"has_volatile_flags": True}, False, NONE),
        (NEVER, {"has_tolerance": True}, True, NONE),
        (PERHAPS, {"has_volatile_flags": True}, True, FOR_RESULTS),
        (CERTAINLY, {}, True, FOR_SPEED),
    ],
)
def test_counts_come_from_the_flags_that_split_the_rows(rows_wanted, others, counts_from_flags, flags):
    strategy = choose_strategy(Facts(input=STABLE, rows_wanted=rows_wanted, **others))
    assert (strategy.counts_from_flags, strategy.flags) == (counts_from_flags, flags)


@pytest.mark.parametrize(
    "obstacle",
    [{}, {"plain": True}, {"has_volatile_flags": True}, {"input": COSTLY}, {"input": LIVE}, {"can_write_early": False}],
)
def test_valid_rows_are_written_early_only_if_their_copy_is_flagged_alike(obstacle):
    facts = {"input": STABLE, "rows_wanted": CERTAINLY, "can_write_early": True} | obstacle
    assert choose_strategy(Facts(**facts)).writes_early == (not obstacle)
