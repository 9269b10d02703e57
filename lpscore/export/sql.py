"""A card as one SELECT, in steps: each column's value, each characteristic's points, the sum."""

import re

import numpy as np

from lpscore.card.bins import Bins
from lpscore.card.column_bins import ColumnBins
from lpscore.card.conditions import Condition
from lpscore.card.matching import Spellings, Tables
from lpscore.card.outputs import Outputs
from lpscore.card.scorecard import DECIMALS
from lpscore.card.unseen import SEPARATOR
from lpscore.checks import check_choice
from lpscore.data.values import MISSING_WORDS
from lpscore.errors import DataError
from lpscore.export.columns import as_in_java, check_names, limits_of, not_numbers, widened_singles
from lpscore.export.sql_dialects import DIALECTS, Dialect, flag, joined
from lpscore.export.sql_outputs import SqlOutputs

Steps = dict[str, dict[str, str]]


def to_sql(outputs: Outputs, table: str, dialect: str, prefix: str) -> str:
    """Every column of the table, `unseen`, `score` and the other outputs.

    For a row that Python refuses, all outputs but `unseen` are NULL.
    """
    check_choice("dialect", dialect, DIALECTS)
    if not isinstance(prefix, str) or not re.fullmatch(r"([A-Za-z_]\w*)?", prefix, re.ASCII):
        raise DataError(f"prefix must be the start of a plain name; got {prefix!r}.")
    names = [prefix.lower() + name for name in ("score", "unseen", *outputs.names)]
    check_names(outputs.columns, names, "The query", ", or give the outputs a prefix= (--prefix)")
    query = _Query(outputs, sql := DIALECTS[dialect])
    steps = {"v": query.values(), "p": query.points()} if outputs.bins else {}
    final = {"unseen": query.unseen(), "score": query.score()}
    source = ".".join(map(sql.quoted, table.rsplit(".", 2))) + " AS t"
    if outputs.names:
        further = SqlOutputs(outputs, sql, [f"p.{name}" for name in query.numbers])
        steps |= {"s": final | further.findings(), "d": further.verdict()}
        final = further.final(("d.{}" if sql.join else "JSON_EXTRACT(d.value, '$.{}')").format)
    if not sql.nests:
        for name, own in steps.items():
            source += f"\n{sql.join} (\n{_select(own)}\n) AS {name}"
    elif sql.join and steps:
        source += f"\n{sql.join} {_nested(steps)}"
    elif outputs.names:
        source += f"\nCROSS JOIN {_as_json(steps)} AS d"
    elif steps:
        final = {name: f"(SELECT {own}\nFROM {_nested(steps)})" for name, own in final.items()}
    columns = ",\n  ".join(["t.*", *(f"{own} AS {prefix}{name}" for name, own in final.items())])
    return f"SELECT\n  {columns}\nFROM {source}"


def _select(columns: dict[str, str]) -> str:
    return "  SELECT\n" + ",\n".join(f"    {own} AS {name}" for name, own in columns.items())


def _nested(steps: Steps) -> str:
    """Each step as a subquery of the next. With the offset, each is worked out only once."""
    inner = ""
    for name, own in steps.items():
        source = f"\n  FROM {inner}" if inner else ""
        inner = f"(\n{_select(own)}{source}\n  LIMIT 1 OFFSET 0\n) AS {name}"
    return inner


def _as_json(steps: Steps) -> str:
    """SQLite's only lateral join is to a table function, so the last step goes through JSON."""
    # JSON would keep only 15 digits of a score.
    values = {name: f"d.{name}" for name in steps["d"]} | {"score": "JSON(LOWER(QUOTE(d.score)))"}
    fields = ", ".join(f"'{name}', {own}" for name, own in values.items())
    return f"JSON_EACH((SELECT JSON_ARRAY(JSON_OBJECT({fields}))\nFROM {_nested(steps)}))"


def _alias(name: str, number: int) -> str:
    """A name that reads like the user's, and needs no quotes."""
    return f"c{number}_{re.sub('[^a-z0-9]+', '_', name.lower())[:30]}".rstrip("_")


class _Query:
    def __init__(self, outputs: Outputs, dialect: Dialect) -> None:
        card = outputs.card
        self.card, self.dialect = card, dialect
        self.aliases = {part: _alias(part.name, at) for at, part in enumerate(outputs.parts, 1)}
        self.by_alias = {_alias(c.name, at): c for at, c in enumerate(card.characteristics, 1)}
        # Reasons and decisions need the attributes' numbers too.
        numbered = enumerate(outputs.bins if outputs.names else (), 1)
        self.numbers = {f"{_alias(bins.name, at)}_attribute": bins for at, bins in numbered}

    def values(self) -> dict[str, str]:
        """Names are qualified, as SQLite takes a quoted name that is no column for text."""
        sql, values = self.dialect, {}
        for part, alias in self.aliases.items():
            column = f"t.{sql.quoted(part.name)}"
            if part.reads == "text":
                text = sql.trimmed.format(t=f"COALESCE({sql.category.format(c=column)}, '')")
                values[f"{alias}_text"] = self._lowered(text, part.spellings)
                if sql.is_lossy:
                    values[f"{alias}_lossy"] = flag(sql.is_lossy.format(c=column))
                continue
            values[alias] = sql.number.format(c=column)
            values[f"{alias}_text"] = sql.word.format(c=column)
            if part.has_decimal_comma:
                values[f"{alias}_unclear"] = flag(sql.is_unclear.format(c=column))
            if sql.is_single and any(self._as_single(own) != own for own in limits_of(part)):
                values[f"{alias}_single"] = flag(sql.is_single.format(c=column))
        return values

    def _lowered(self, text: str, spellings: Spellings) -> str:
        """Letter by letter where possible, as LOWER depends on the engine and its locale."""
        if not self.dialect.translates:
            return f"LOWER({text})"
        capitals = spellings.capitals
        big, small = (self.dialect.literal("".join(own)) for own in (capitals, capitals.values()))
        return f"TRANSLATE({text}, {big}, {small})"

    def _spelt(self, spellings: Spellings) -> Tables:
        table = str.maketrans(spellings.capitals)
        spell = as_in_java if self.dialect.name == "spark" else Spellings.as_folded_by
        return spell(spellings, lambda text: text.translate(table))

    def points(self) -> dict[str, str]:
        """NULL for an unseen value; then whether any column holds what Python would refuse."""
        points = {
            alias: self._case(c.bins, [*map(self.dialect.constant, c.points), "NULL"])
            for alias, c in self.by_alias.items()
        }
        for alias, bins in self.numbers.items():
            points[alias] = self._case(bins, [*map(str, range(bins.size + 1))])
        faults = [fault for part in self.aliases for fault in self._faults(part)]
        return points | {"is_faulty": flag(joined(faults, "OR")) if faults else "0"}

    def _faults(self, part: ColumnBins) -> list[str]:
        value = f"v.{self.aliases[part]}"
        if part.reads == "text":
            return [f"{value}_lossy = 1"] if self.dialect.is_lossy else []
        faults = [f"({value} IS NULL AND {value}_text NOT IN ({self._listed(not_numbers(part))}))"]
        if part.has_decimal_comma:
            faults.append(f"{value}_unclear = 1")
        if self.dialect.is_single is None and (doubtful := widened_singles(part)):
            faults.append(f"{value} IN ({', '.join(map(self.dialect.constant, doubtful))})")
        return faults

    def _case(self, bins: Bins, results: list[str]) -> str:
        *tested, (_, otherwise) = bins.branches(self._spelt)
        lines = [
            f"WHEN {' AND '.join(map(self._condition, tests))} THEN {results[code]}"
            for tests, code in tested
        ]
        return "\n      ".join(["CASE", *lines, f"ELSE {results[otherwise]}"]) + "\n    END"

    def _condition(self, test: Condition) -> str:
        number = f"v.{self.aliases[test.part]}"
        text = f"{number}_text"
        if test.kind == "missing":
            return f"{number} IS NULL AND {text} IN ({self._listed(sorted(MISSING_WORDS))})"
        if test.kind == "among":
            return self._among(test, text)
        if test.then is not None:
            operator, other = test.then[0], f"v.{self.aliases[test.then[1]]}"
            # An engine may divide whole numbers as such, or before it has tested the divisor.
            other = f"NULLIF({other}, 0)" if operator == "/" else other
            return (
                f"1e0 * {number} {operator} {other} {test.kind} {self.dialect.constant(test.value)}"
            )
        limit, single = self.dialect.constant(test.value), self._as_single(test.value)
        if self.dialect.is_single and single != test.value:
            limit = (
                f"CASE {number}_single WHEN 1 THEN {self.dialect.constant(single)} ELSE {limit} END"
            )
        return f"{number} {test.kind} {limit}"

    def _among(self, test: Condition, text: str) -> str:
        sql, listed = self.dialect, self._listed(test.value)
        if test.form == "unpadded":
            return f"{sql.unpadded.format(t=text)} IN ({listed})"
        if test.form == "untrailed":
            return f"{text} LIKE '%0' AND {sql.untrailed.format(t=text)} IN ({listed})"
        patterns = [] if sql.translates else _patterns(test.part, test.value)
        options = [f"{text} IN ({listed})", *(f"{text} GLOB {sql.literal(p)}" for p in patterns)]
        return f"({joined(options, 'OR')})" if patterns else options[0]

    def _as_single(self, limit: float) -> float:
        """The limit that does for a float32 column what Python's comparison in float32 does."""
        with np.errstate(over="ignore"):
            single = np.float32(limit)
        return limit if np.isinf(single) else float(single if self.dialect.widens else str(single))

    def unseen(self) -> str:
        sql = self.dialect
        pieces = [
            f"CASE WHEN p.{alias} IS NULL THEN {sql.literal(SEPARATOR + c.name)} ELSE '' END"
            for alias, c in self.by_alias.items()
        ]
        function = "SUBSTRING" if sql.name == "tsql" else "SUBSTR"
        names = joined(pieces or [sql.literal("")], sql.concatenation)
        return f"{function}({names}, {len(SEPARATOR) + 1}, 100000)"

    def score(self) -> str:
        terms = [
            f"p.{alias}"
            if c.unseen is None
            else f"COALESCE(p.{alias}, {self.dialect.constant(c.unseen)})"
            for alias, c in self.by_alias.items()
        ]
        total = joined([self.dialect.constant(self.card.base), *terms], "+")
        total = total if self.card.is_whole else f"ROUND({total}, {DECIMALS})"
        return f"CASE WHEN p.is_faulty = 0 THEN {total} END" if self.aliases else total

    def _listed(self, texts: list[str]) -> str:
        return ", ".join(map(self.dialect.literal, texts))


def _patterns(bins: ColumnBins, texts: list[str]) -> list[str]:
    """SQLite's LOWER knows only A to Z, so other letters are matched in either case by patterns."""
    if bins.reads == "number":
        return []
    capitals = bins.spellings.capitals.items()
    either = {small: f"[{small}{big}]" for big, small in capitals if not big.isascii()}
    table = str.maketrans(either | {wild: f"[{wild}]" for wild in "*?["})
    return [text.translate(table) for text in texts if either.keys() & set(text)]
