"""Rules as a user would write them."""

from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkdq_engine import BaseValidator, ValidationResult, make_condition, register_validator


def starts_with(column, prefix="DE"):
    return F.col(column).startswith(prefix)


def is_short(column: Column, most: int):
    return make_condition(F.length(column) > most, F.concat(F.lit("too long by "), F.length(column) - most))


def is_palindrome(column):
    return F.udf(_is_palindrome, "boolean")(column)


def _is_palindrome(text):
    return text and text == text[::-1]


class FewBlanks(BaseValidator):
    def validate(self, df):
        blanks = df.where(F.col(self.rule.params["column"]).isNull()).count()
        if blanks > self.rule.params.get("most", 0):
            return ValidationResult("few_blanks", False, f"{blanks} blanks", blanks)
        return ValidationResult("few_blanks", True)


register_validator("few_blanks", FewBlanks)
