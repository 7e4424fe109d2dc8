"""Dataset functions about keys, references and the schema."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

from sparkdq_engine.checks import comparisons, predicates, sql, values
from sparkdq_engine.checks.arguments import Columns, Ddl, Margin, MaybeColumns, MaybeNames, RelativeMargin
from sparkdq_engine.checks.assessment import Assessment, FirstRows, Measured, Offenders, Verdict, pass_if
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.registry import Arguments, dataset_function, exactly_one
from sparkdq_engine.checks.rows import Rows, key_names
from sparkdq_engine.checks.sql import Loop, Term
from sparkdq_engine.checks.types import always_fits

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def _paired(arguments: Arguments) -> None:
    if len(arguments["columns"]) != len(arguments["ref_columns"]):
        raise ValueError("columns and ref_columns must be of the same length")


_REFERENCE_REVIEWS = (exactly_one("ref_df_name", "ref_table"), _paired)


@dataset_function(flags_rows="each")
def is_unique(rows: Rows, /, columns: Columns, nulls_distinct: bool = True) -> Assessment:
    """The columns together are a unique key. With `nulls_distinct`, a key that holds a null is never a duplicate."""
    return predicates.unique_key(rows, columns, skip_nulls=nulls_distinct)


def _keys(keys: list[Term], reference: Rows, ref_columns: Columns) -> tuple[list[Term], list[Term]]:
    pairs = [
        comparisons.as_keys(ours, reference.column(theirs)) for ours, theirs in zip(keys, ref_columns, strict=True)
    ]
    return [ours for ours, _ in pairs], [theirs for _, theirs in pairs]


@dataset_function(*_REFERENCE_REVIEWS, flags_rows="each")
def foreign_key(
    rows: Rows,
    /,
    columns: Columns,
    ref_columns: Columns,
    ref_df_name: str | None = None,
    ref_table: str | None = None,
    negate: bool = False,
    null_safe: bool = False,
) -> Assessment:
    """The key is in the reference, or with `negate` is not. A key that holds a null passes, unless `null_safe`."""
    reference = rows.reference(ref_df_name, ref_table)
    keys = [rows.key(name, elements=True) for name in columns]
    ours, theirs = _keys(keys, reference, ref_columns)
    known = reference.groups(theirs, {}).drop("size")
    if loops := tuple(dict.fromkeys(loop for key in keys for loop in key.loops)):
        offends = _any_element_offends(rows, loops, ours, known, negate, null_safe)
    else:
        match = rows.lookup(known, ours, nulls_match=null_safe)
        offends = _offends([term.sql for term in ours], match, negate, null_safe)
    return rows.reject(offends, f"must {'not ' if negate else ''}be in {ref_df_name or ref_table}")


def _offends(keys: list[str], match: str, negate: bool, null_safe: bool) -> str:
    judged = [] if null_safe else [f"{key} IS NOT NULL" for key in keys]
    return sql.all_of([*judged, f"{match} IS {'NOT ' if negate else ''}NULL"])


def _any_element_offends(
    rows: Rows, loops: tuple[Loop, ...], ours: list[Term], known: DataFrame, negate: bool, null_safe: bool
) -> str:
    """A join cannot run inside an array. So the keys are joined apart, and each row looks its list of them up."""
    names = key_names(len(ours))
    key = ", ".join(f"{term} AS {name}" for term, name in zip(ours, names, strict=True))
    listed = Term(sql.all_elements(Term(f"struct({key})", "struct", loops=loops)), "array")
    each = rows.frame({"listed": listed}).selectExpr("listed", "inline(listed)", "false AS known")
    both = each.unionByName(known.selectExpr("*", "true AS known"), allowMissingColumns=True)
    match = f"max(IF(known, true, NULL)) OVER (PARTITION BY {', '.join(names)}) AS match"
    offending = both.selectExpr("*", match).where(f"NOT known AND {_offends(names, 'match', negate, null_safe)}")
    return f"{rows.lookup(offending.selectExpr('listed AS k0').distinct(), [listed])} IS NOT NULL"


def _without_nulls(keys: list[Term]) -> list[Term]:
    """Keys for a plain join that matches nulls too; a null-safe one would shuffle the grouped rows a second time."""
    filled = [Term(f"coalesce({key}, {0 if key.is_number else sql.text('')})", key.type) for key in keys]
    return [*filled, *(Term(f"({key} IS NULL)", "boolean") for key in keys)]


def _differs(
    rows: Rows,
    reference: Rows,
    keys: tuple[list[Term], list[Term]],
    shared: list[tuple[Term, Term]],
    margins: tuple[Fraction | None, Fraction | None],
) -> str:
    """A key may stand any number of times in the reference, so its rows are summed up by their extremes."""
    near = [(ours, theirs) for ours, theirs in shared if any(margins) and ours.is_number and theirs.is_number]
    exact = [comparisons.joinable(*pair) for pair in shared if pair not in near]
    exact += [(Term(f"({ours} IS NULL)", ""), Term(f"({theirs} IS NULL)", "")) for ours, theirs in near]
    fields = ", ".join(["true AS found", *(f"{theirs} AS c{index}" for index, (_, theirs) in enumerate(exact))])
    ends = {f"{end}{index}": (end, *pair) for index, pair in enumerate(near) for end in ("min", "max")}
    summary = {"version": f"min(struct({fields}))", "alike": f"min(struct({fields})) = max(struct({fields}))"}
    summary |= {name: f"{end}({theirs})" for name, (end, _, theirs) in ends.items()}
    fillable = all(key.is_number or key.family == "text" for key in (*keys[0], *keys[1]))
    our_keys, their_keys = map(_without_nulls, keys) if fillable else keys
    match = rows.lookup(reference.groups(their_keys, summary), our_keys, nulls_match=not fillable)
    same = [f"{ours} <=> {match}.version.c{index}" for index, (ours, _) in enumerate(exact)]
    for name, (_, ours, theirs) in ends.items():
        end = Term(f"{match}.{name}", theirs.type)
        same.append(f"{ours} <=> {end} OR coalesce({comparisons.close_to(ours, end, *margins)}, false)")
    return f"{match} IS NULL OR NOT {sql.combine('AND', [f'{match}.alike', *same])}"


def _absent_keys(rows: Rows, ours: DataFrame, theirs: DataFrame, names: list[str]) -> DataFrame:
    both = ours.selectExpr(*names, "true AS here").unionByName(theirs.selectExpr(*names, "false AS here"))
    return rows.aggregate(both, names, {"here": "max(here)"}).selectExpr("count_if(NOT here)")


@dataset_function(*_REFERENCE_REVIEWS)
def compare_datasets(
    rows: Rows,
    /,
    columns: Columns,
    ref_columns: Columns,
    ref_df_name: str | None = None,
    ref_table: str | None = None,
    check_missing_records: bool = False,
    exclude_columns: MaybeColumns | None = None,
    abs_tolerance: Margin | None = None,
    rel_tolerance: RelativeMargin | None = None,
) -> Assessment:
    """The reference has the row's key, and the same values in the columns that both have. With
    `check_missing_records`, a key that only the reference has breaks the rule too."""
    reference = rows.reference(ref_df_name, ref_table)
    ours, theirs = _keys([rows.key(name) for name in columns], reference, ref_columns)
    skipped = {shown(name).lower() for name in [*columns, *(exclude_columns or ())]}
    shared = [
        (term, other)
        for term in rows.columns
        if term.name.lower() not in skipped and (other := reference.find(term.name))
    ]
    differs = _differs(rows, reference, (ours, theirs), shared, (abs_tolerance, rel_tolerance))
    offenders = Offenders(rows.within(differs))
    required = f"must equal its row in {ref_df_name or ref_table}"
    if not check_missing_records:
        return Assessment(required, offenders=offenders, is_about_columns=True)
    absent = FirstRows(_absent_keys(rows, rows.groups(ours, {}), reference.groups(theirs, {}), key_names(len(ours))))

    def judge(measured: Measured) -> Verdict:
        different, missing = measured[offenders.count], measured[absent][0][0]
        found = f"{values.counted(different)} new or changed, {values.counted(missing, 'key')} only in the reference"
        return Verdict(pass_if(not different and not missing), found, failed_count=different)

    return Assessment(required, (absent,), judge, offenders, is_about_columns=True)


@dataset_function(exactly_one("expected_schema", "ref_df_name", "ref_table"))
def has_valid_schema(
    rows: Rows,
    /,
    expected_schema: Ddl | None = None,
    ref_df_name: str | None = None,
    ref_table: str | None = None,
    columns: MaybeNames | None = None,
    strict: bool = False,
) -> Assessment:
    """The expected columns exist, with their types or narrower ones. With `strict`, the columns, their order and
    their types are exactly those. `columns` limits both sides to the listed ones."""
    if expected_schema:
        expected = [Term("", each.dataType.simpleString(), each.name) for each in rows.parse_schema(expected_schema)]
    else:
        expected = list(rows.reference(ref_df_name, ref_table).columns)
    listed = {name.lower() for name in columns or ()}
    actual, wanted = (
        {term.name.lower(): term for term in terms if not listed or term.name.lower() in listed}
        for terms in ([term for term in rows.columns if rows.has_column(term.name)], expected)
    )
    faults = [f"{name} is missing" for name in sorted((wanted.keys() | listed) - actual.keys())]
    for name, term in actual.items():
        if name in wanted and not (term.type == wanted[name].type if strict else always_fits(term, wanted[name])):
            faults.append(f"{term.name} is {term.type}, not {wanted[name].type}")
        # With none of the expected names, the header may be a line of data.
        elif name not in wanted and strict and wanted.keys() & actual.keys():
            faults.append(f"{term.name} is not expected")
    if strict and not faults and list(actual) != list(wanted):
        faults.append("the columns are in another order")

    def judge(measured: Measured) -> Verdict:
        found = shown(faults) or "as expected"
        return Verdict(pass_if(not faults), found, failed_count=measured[rows.count], is_whole_message=True)

    return Assessment(
        "must have the expected schema", judge=judge, offenders=rows.all_if_broken(), is_about_columns=True
    )
