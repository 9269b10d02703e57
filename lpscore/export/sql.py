"""A card as one SELECT."""

from functools import reduce
from typing import Any

from sqlglot import exp

from lpscore.card.bins import NumericBins
from lpscore.card.scorecard import DECIMALS, Scorecard
from lpscore.checks import check_choice
from lpscore.data.values import number_text
from lpscore.errors import DataError
from lpscore.export.branches import Test, branches

DIALECTS = {
    "postgres": "postgres",
    "postgresql": "postgres",
    "sqlite": "sqlite",
    "duckdb": "duckdb",
    "spark": "spark",
    "tsql": "tsql",
    "sqlserver": "tsql",
}


def to_sql(card: Scorecard, table: str, dialect: str) -> str:
    """Every column of the table, and `score`. A value that the card refuses makes it NULL."""
    check_choice("dialect", dialect, DIALECTS)
    if "score" in map(str.lower, card.columns):
        raise DataError("The query needs the name 'score' for its output. Rename that column.")
    dialect = DIALECTS[dialect]
    terms = [_number(card.base)]
    for c in card.characteristics:
        *tested, (_, otherwise) = branches(c)
        whens = [
            exp.If(
                this=exp.and_(*(_condition(t, dialect) for t in tests), copy=False),
                true=_number(points),
            )
            for tests, points in tested
        ]
        terms.append(exp.Case(ifs=whens, default=_number(otherwise)))
    total = reduce(lambda left, right: exp.Add(this=left, expression=right), terms)
    if not card.is_whole:
        total = exp.Round(this=total, decimals=_number(DECIMALS))
    names = [exp.to_identifier(name, quoted=True) for name in table.rsplit(".", 2)]
    source = exp.Table(**dict(zip(("this", "db", "catalog"), names[::-1], strict=False)))
    query = exp.select(exp.Star(), exp.alias_(total, "score", copy=False), copy=False).from_(
        source, copy=False
    )
    return query.sql(dialect, pretty=True, max_text_width=200)


def _number(number: float | None) -> Any:
    return exp.null() if number is None else exp.Literal.number(number_text(number))


def _condition(test: Test, dialect: str) -> Any:
    column = exp.column(test.part.name, quoted=True)
    if not isinstance(test.part, NumericBins):
        text = exp.Lower(
            this=exp.Trim(this=exp.cast(column, "nvarchar(4000)" if dialect == "tsql" else "text"))
        )
        if test.kind == "missing":
            return exp.Coalesce(this=text, expressions=[exp.Literal.string("")]).eq(
                exp.Literal.string("")
            )
        literals = [
            exp.National(this=v) if dialect == "tsql" else exp.Literal.string(v) for v in test.value
        ]
        return exp.In(this=text, expressions=literals)
    # By way of text, PostgreSQL's REAL 0.7 is 0.7 and not a hair under.
    value: Any = exp.cast(exp.cast(column, "text"), "double") if dialect == "postgres" else column
    if test.kind != "missing":
        return (
            value < _number(test.value) if test.kind == "below" else value.eq(_number(test.value))
        )
    if dialect in ("sqlite", "tsql"):
        return column.is_(exp.null())
    return exp.or_(
        column.is_(exp.null()),
        exp.cast(value, "double").eq(exp.cast(exp.Literal.string("NaN"), "double")),
    )
