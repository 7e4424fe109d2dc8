"""Row functions about the shape of text."""

from __future__ import annotations

from typing import Literal

from sparkdq_engine.checks import predicates, sql
from sparkdq_engine.checks.arguments import ColumnName, Ipv4Network, Ipv6Network, Pattern
from sparkdq_engine.checks.assessment import Assessment
from sparkdq_engine.checks.registry import row_function
from sparkdq_engine.checks.rows import Rows


@row_function()
def regex_match(rows: Rows, /, column: ColumnName, regex: Pattern, negate: bool = False) -> Assessment:
    """The value holds a match of the pattern, or with `negate` holds none."""
    found = predicates.contains_match(rows, rows.column(column), regex)
    return rows.reject(found, f"must not match {regex}") if negate else rows.demand(found, f"must match {regex}")


def _formatted(rows: Rows, column: ColumnName, name: str) -> Assessment:
    return rows.demand(predicates.has_format(rows.column(column), name), f"must have the format {name}")


@row_function()
def is_valid_email(rows: Rows, /, column: ColumnName) -> Assessment:
    """The value has the named format `email`."""
    return _formatted(rows, column, "email")


@row_function()
def is_valid_uuid(rows: Rows, /, column: ColumnName) -> Assessment:
    """The value has the named format `uuid`."""
    return _formatted(rows, column, "uuid")


@row_function()
def is_valid_ipv4_address(rows: Rows, /, column: ColumnName) -> Assessment:
    """The value has the named format `ipv4`."""
    return _formatted(rows, column, "ipv4")


@row_function()
def is_valid_ipv6_address(rows: Rows, /, column: ColumnName) -> Assessment:
    """The value has the named format `ipv6`."""
    return _formatted(rows, column, "ipv6")


def _ipv4_digits(address: str) -> str:
    octets = f"split({address}, '[.]')"
    return f"array_join(transform({octets}, octet -> lpad(hex(try_cast(octet AS INT)), 2, '0')), '')"


def _ipv6_digits(address: str) -> str:
    def digits(groups: str) -> str:
        padded = f"IF(contains(part, '.'), {_ipv4_digits('part')}, lpad(upper(part), 4, '0'))"
        return f"array_join(transform(split({groups}, ':'), part -> {padded}), '')"

    head, tail = digits(f"substring_index({address}, '::', 1)"), digits(f"substring_index({address}, '::', -1)")
    return f"concat(rpad({head}, 32 - length({tail}), '0'), {tail})"


def _in_network(rows: Rows, column: ColumnName, network: Ipv4Network | Ipv6Network) -> Assessment:
    """Addresses are compared as hexadecimal text of one length."""
    address = sql.as_text(rows.column(column))
    digits = (_ipv4_digits if network.version == 4 else _ipv6_digits)(address.sql)
    first, last = (end.packed.hex().upper() for end in (network[0], network[-1]))
    valid = predicates.has_format(address, f"ipv{network.version}")
    return rows.demand(f"{valid} AND {digits} BETWEEN '{first}' AND '{last}'", f"must be an address in {network}")


@row_function()
def is_ipv4_address_in_cidr(rows: Rows, /, column: ColumnName, cidr_block: Ipv4Network) -> Assessment:
    """The value is an IPv4 address in the block."""
    return _in_network(rows, column, cidr_block)


@row_function()
def is_ipv6_address_in_cidr(rows: Rows, /, column: ColumnName, cidr_block: Ipv6Network) -> Assessment:
    """The value is an IPv6 address in the block."""
    return _in_network(rows, column, cidr_block)


@row_function()
def has_valid_string_case(
    rows: Rows, /, column: ColumnName, case: Literal["upper", "lower", "title", "sentence"]
) -> Assessment:
    """The value is in that case. In `title` and `sentence`, only a word's or sentence's first letter is a capital."""
    value = sql.as_text(rows.column(column))
    if case == "sentence":
        sentences = f"split(ltrim({value}), {sql.text('[.!?][ ]+')})"
        holds = f"forall({sentences}, each -> each = concat(upper(left(each, 1)), lower(substring(each, 2))))"
    else:
        holds = f"{value} = {'initcap' if case == 'title' else case}({value})"
    return rows.demand(holds, f"must be in {case} case")
