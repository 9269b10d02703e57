"""The scorecard: a table of points that scores rows."""

from __future__ import annotations

import json
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from lpscore.arrays import Floats, Ints
from lpscore.card import display, edits, probes
from lpscore.card.characteristic import Characteristic
from lpscore.card.column_bins import ColumnBins
from lpscore.card.lines import NO, LineBins
from lpscore.card.outputs import Outputs, reading_for
from lpscore.card.partitions import over_partitions
from lpscore.card.reasons import MOST_REASONS, Ranking
from lpscore.card.scale import Scale
from lpscore.card.unseen import check_unseen, count_unseen, unseen_names
from lpscore.card.woe import count_columns
from lpscore.checks import check_choice, check_number
from lpscore.data.file_options import Reading
from lpscore.data.frames import Table, as_frame, find_name
from lpscore.errors import DataError, listing
from lpscore.limits import LARGEST_POINTS, MOST_CROSSED_CELLS
from lpscore.threads import blocks, in_threads

# Scores are rounded to this many decimals, so that the order of adding does not show in them.
DECIMALS = 9
_TABLE_COLUMNS = ["characteristic", "attribute", "points"]
_COUNT_COLUMNS = ["count", "share", "goods", "bads", "bad_rate", "woe", "iv"]


@dataclass(frozen=True, repr=False)
class Scorecard:
    """A table of points that scores applicants. A higher score is safer.

    An applicant falls in one attribute of each characteristic. Their score is `base` plus the
    points of those attributes. A fitted estimator holds its card in `card_`, and a card can also
    be typed in or loaded from a file. A card never changes: each edit gives a new one.

    Parameters
    ----------
    base : float
        The points that every applicant starts with.
    characteristics : sequence of Characteristic
        The blocks of the card, each with a name of its own.
    scale : Scale, optional
        The link between scores and odds. Without it the card gives no probabilities.
    bad_label : str, optional
        The outcome that the card was fitted to call bad.
    record : str, optional
        The card's `history` as JSON. A fit sets it.
    file : Reading, optional
        The encoding and the separator of the training file. A fit sets it.
    outcome : {"bad", "share"}, default "bad"
        What the scale predicts: the chance of being bad, or a share from 0 to 1.

    Raises
    ------
    DataError
        If the base is not finite, or two characteristics have the same name.

    Examples
    --------
    >>> import lpscore as lp
    >>> age = lp.Characteristic.numeric("age", [25, 40], [-20, 0, 15])
    >>> housing = lp.Characteristic.categorical("housing", {"rent": -10, "own": 12})
    >>> card = lp.Scorecard(500, [age, housing])
    >>> card.table()[["characteristic", "attribute", "points"]]
      characteristic   attribute  points
    0            age  [-inf, 25)     -20
    1            age    [25, 40)       0
    2            age   [40, inf)      15
    3        housing        rent     -10
    4        housing         own      12
    >>> card.score_one({"age": 45, "housing": "rent"})
    505
    """

    base: float
    characteristics: Sequence[Characteristic]
    scale: Scale | None = None
    bad_label: str | None = None
    record: str = field(default="{}", compare=False)
    file: Reading = field(default_factory=Reading, compare=False)
    outcome: Literal["bad", "share"] = "bad"

    def __post_init__(self) -> None:
        check_choice("outcome", self.outcome, ("bad", "share"))
        object.__setattr__(self, "characteristics", tuple(self.characteristics))
        object.__setattr__(self, "base", float(self.base) + 0.0)
        if not abs(self.base) < LARGEST_POINTS:
            raise DataError(
                f"The base must be finite, and under {LARGEST_POINTS:g}; got {self.base!r}."
            )
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise DataError(
                f"The card has more than one characteristic called {listing(repeated)}."
            )
        grids = (c.bins.parts for c in self.characteristics if len(c.bins.parts) > 1)
        if sum(math.prod(part.size for part in parts) for parts in grids) > MOST_CROSSED_CELLS:
            raise DataError(f"The card's crosses have more than {MOST_CROSSED_CELLS:,} cells.")

    @property
    def names(self) -> list[str]:
        """The names of the characteristics, in the card's order."""
        return [characteristic.name for characteristic in self.characteristics]

    @property
    def history(self) -> dict[str, Any]:
        """How the card was made: version, settings, data fingerprint, rules, result and edits."""
        return dict(json.loads(self.record))

    @cached_property
    def parts(self) -> tuple[ColumnBins, ...]:
        """The bins of each column that is read. A column that is cut in two ways has two."""
        return tuple(dict.fromkeys(part for c in self.characteristics for part in c.bins.parts))

    @property
    def columns(self) -> list[str]:
        """The names of the columns that scoring needs."""
        return list(dict.fromkeys(part.name for part in self.parts))

    @property
    def text_columns(self) -> list[str]:
        """The names of the columns that are read as categories."""
        return list(dict.fromkeys(part.name for part in self.parts if part.reads == "text"))

    @property
    def reading(self) -> Reading:
        """How a file is to be read for this card, as `read_table(path, card=card)` does it."""
        return reading_for(self.parts, self.file)

    @property
    def n_attributes(self) -> int:
        """The number of attributes on the card, which is its number of lines of points."""
        return sum(characteristic.bins.size for characteristic in self.characteristics)

    def __getitem__(self, name: str) -> Characteristic:
        found = find_name(name, self.names, "The card has no characteristic")
        return self.characteristics[self.names.index(found)]

    def table(self) -> pd.DataFrame:
        """List every attribute with its points and its training counts.

        Returns
        -------
        pandas.DataFrame
            One row for each attribute, with its `characteristic`, `attribute`, `points`, `count`,
            `share`, `goods`, `bads`, `bad_rate`, weight of evidence `woe` and information value
            `iv`. A card that was typed in has no counts, so the last seven are missing.
        """
        columns: dict[str, list[Any]] = {name: [] for name in _TABLE_COLUMNS + _COUNT_COLUMNS}
        for c in self.characteristics:
            columns["characteristic"] += [c.name] * c.bins.size
            columns["attribute"] += c.bins.labels()
            columns["points"] += c.points
            counts = count_columns(np.array(c.goods), np.array(c.bads)) if c.goods else {}
            for name in _COUNT_COLUMNS:
                columns[name] += list(counts.get(name, [np.nan] * c.bins.size))
        table = pd.DataFrame(columns).astype({"points": self._dtype})
        if self.outcome == "share":
            means = table.bad_rate.rename("mean_share")
            return pd.concat([table[[*_TABLE_COLUMNS, "count", "share"]], means], axis=1)
        return table

    @over_partitions
    def points(self, X: Table) -> pd.DataFrame:
        """Give the points that each row earns from each characteristic.

        Parameters
        ----------
        X : Table
            The applicants, in any form that `score` takes.

        Returns
        -------
        pandas.DataFrame
            A column for each characteristic. A row's sum plus `base` is its score.
        """
        frame = as_frame(X)
        scored = zip(self.names, self._lookups, self.attributes(frame), strict=True)
        columns = {name: lookup.take(codes) for name, lookup, codes in scored}
        return pd.DataFrame(columns, index=frame.index, dtype=self._dtype, copy=False)

    @over_partitions
    def labels(self, X: Table) -> pd.DataFrame:
        """Give each row's attribute in each characteristic, as the card prints it.

        Parameters
        ----------
        X : Table
            The applicants, in any form that `score` takes.

        Returns
        -------
        pandas.DataFrame
            A categorical column for each characteristic, whose categories are in the card's order.
            A value that no attribute holds is missing.

        Examples
        --------
        >>> import lpscore as lp
        >>> age = lp.Characteristic.numeric("age", [25, 40], [-20, 0, 15], missing=-5)
        >>> lp.Scorecard(500, [age]).labels({"age": [25, None]}).age.tolist()
        ['[25, 40)', 'missing']
        """
        frame, columns = as_frame(X), {}
        for c, codes in zip(self.characteristics, self.assigned(frame), strict=True):
            # A category may be spelt as another attribute's label is.
            numbers, printed = pd.factorize(pd.Index(c.bins.labels()))
            columns[c.name] = pd.Categorical.from_codes(np.append(numbers, -1)[codes], printed)
        return pd.DataFrame(columns, index=frame.index)

    @over_partitions
    def score(self, X: Table) -> pd.Series[Any]:
        """Score each row.

        A value that the card has no attribute for earns its characteristic's `unseen` points,
        and one `UnseenValueWarning` counts all such values.

        Parameters
        ----------
        X : Table
            The applicants, as a pandas, Polars, Arrow or Dask table, or a dict of columns.
            Columns are found by name, whatever their letter case, and others are ignored.

        Returns
        -------
        pandas.Series
            The scores, with the index of `X`. They are integers if all points are whole. A Dask
            frame gives a Dask series that is not yet computed.

        Raises
        ------
        DataError
            If a column is absent, a numeric column holds other text, or the card refuses an
            unseen value. Also if so much of a column is unseen that its coding seems to have
            changed; see `allow_unseen`.

        Examples
        --------
        >>> import lpscore as lp
        >>> age = lp.Characteristic.numeric("age", [25, 40], [-20, 0, 15], missing=-5)
        >>> lp.Scorecard(500, [age]).score({"age": [19, 25, 60, None]}).tolist()
        [480, 500, 515, 495]
        """
        frame = as_frame(X)
        scores = self.total(self.attributes(frame), len(frame))
        return pd.Series(scores, index=frame.index, name="score", copy=False)

    @over_partitions
    def probability(self, X: Table) -> pd.Series[float]:
        """Give each row's probability of being bad, from its score and the card's scale.

        A card for a share gives the expected share.

        Parameters
        ----------
        X : Table
            The applicants, in any form that `score` takes.

        Returns
        -------
        pandas.Series
            The probabilities, with the index of `X`.

        Raises
        ------
        DataError
            If the card has no scale.
        """
        scale, scores = self.needed_scale, self.score(X)
        return pd.Series(scale.probability(scores.to_numpy()), scores.index, name=self.predicts)

    @property
    def needed_scale(self) -> Scale:
        """The scale, which the card must have.

        :meta private:
        """
        if self.scale is None:
            raise DataError("This card has no scale, so it gives no probability. Give it a scale=.")
        return self.scale

    @property
    def predicts(self) -> str:
        """The name of what `probability` gives: "probability", or "expected_share"."""
        return "expected_share" if self.outcome == "share" else "probability"

    @over_partitions
    def unseen(self, X: Table) -> pd.Series[str]:
        """Name the characteristics in which each row has a value that the card has never seen.

        That is a new category, a first missing value, a number outside the valid range, or true
        or false among numbers. The score of such a row is a guess.

        Parameters
        ----------
        X : Table
            The applicants, in any form that `score` takes.

        Returns
        -------
        pandas.Series
            The names joined by "; ", or "" for a row whose values are all known.
        """
        frame = as_frame(X)
        names = unseen_names(self.characteristics, self.assigned(frame), len(frame))
        return pd.Series(names, index=frame.index, name="unseen").astype(str)

    def score_one(self, row: Mapping[str, Any]) -> float:
        """Score one application. This is much faster than `score` on a table of one row.

        Parameters
        ----------
        row : mapping
            The application's values, by column name.

        Returns
        -------
        int or float
            The same score that `score` gives.
        """
        total = 0.0
        try:
            for c in self.characteristics:
                total += c.points[c.bins.assign_one(row)]
        except KeyError:
            return self.score_one(by_name(row, self.columns))
        except IndexError:
            # An unseen value takes the way that counts it, or refuses it.
            named = by_name(row, self.columns)
            score: float = self.score({name: [value] for name, value in named.items()}).item()
            return score
        return int(total + self.base) if self.is_whole else round(total + self.base, DECIMALS)

    @over_partitions
    def reasons(
        self, X: Table, top: int = 4, *, against: str = "average", codes: bool = False
    ) -> pd.DataFrame:
        """Give the characteristics that cost each row the most points, as reasons for a decline.

        Attributes that share a reason code count as one reason, and their losses are added up.
        Of equal losses, the code that is earlier on the card comes first. These are never a
        reason: an unseen value, a characteristic's best regular points or more, and a special
        code or a missing value that earns at least the average.

        Parameters
        ----------
        X : Table
            The applicants, in any form that `score` takes.
        top : int, default 4
            The number of reasons to give for each row.
        against : {"average", "best"}, default "average"
            Whether a loss is measured from the characteristic's average points in training, or
            from its highest points. On a typed card the average weighs all attributes alike.
        codes : bool, default False
            Whether to give each reason's code in place of its wording. `with_reasons` sets both,
            and a characteristic without them is given by its name.

        Returns
        -------
        pandas.DataFrame
            The columns `reason_1` onwards, with the largest loss first. A cell is missing where
            fewer characteristics cost points.

        Examples
        --------
        >>> import lpscore as lp
        >>> age = lp.Characteristic.numeric("age", [25], [-20, 20])
        >>> housing = lp.Characteristic.categorical("housing", {"rent": -10, "own": 10})
        >>> card = lp.Scorecard(500, [age, housing]).with_reasons({"housing": "Not an owner"})
        >>> card.reasons({"age": [22, 50], "housing": ["rent", "rent"]}, top=2)
               reason_1      reason_2
        0           age  Not an owner
        1  Not an owner           NaN
        """
        check_number("top", top, 1, MOST_REASONS, whole=True)
        frame, ranking = as_frame(X), Ranking.of(self.characteristics, top, against, codes)
        return pd.DataFrame(ranking.of_rows(self.attributes(frame), len(frame)), index=frame.index)

    def assigned(self, frame: pd.DataFrame) -> list[Ints]:
        """Find the attribute of each row in each characteristic, with no check of unseen values.

        Parameters
        ----------
        frame : pandas.DataFrame
            The applicants.

        Returns
        -------
        list of numpy.ndarray
            For each characteristic, the rows' attribute numbers, counted from 0. An unseen value
            has the number after the last attribute.
        """
        return in_threads(lambda c: c.bins.assign(frame), self.characteristics, len(frame))

    def attributes(self, frame: pd.DataFrame) -> list[Ints]:
        """Find the attributes as `assigned` does, and warn of or refuse unseen values.

        Parameters
        ----------
        frame : pandas.DataFrame
            The applicants.

        Returns
        -------
        list of numpy.ndarray
            For each characteristic, the rows' attribute numbers.
        """
        codes = self.assigned(frame)
        check_unseen(self.characteristics, count_unseen(self.characteristics, frame, codes), 4)
        return codes

    def total(self, codes: list[Ints], rows: int) -> Floats:
        """Add up the scores of rows whose attributes are already known.

        Parameters
        ----------
        codes : list of numpy.ndarray
            The attribute numbers, as `assigned` gives them.
        rows : int
            The number of rows.

        Returns
        -------
        numpy.ndarray
            The scores.
        """
        scores: Floats = np.zeros(rows, dtype=self._dtype)
        lookups = self._lookups

        def add_up(block: slice) -> None:
            for lookup, found in zip(lookups, codes, strict=True):
                scores[block] += lookup.take(found[block])

        in_threads(add_up, blocks(rows), rows)
        scores += scores.dtype.type(self.base)
        # So that 0.1 + 0.7 reaches a cutoff of 0.8.
        return scores if self.is_whole else scores.round(DECIMALS)

    @property
    def is_whole(self) -> bool:
        """Whether every score is a whole number."""
        return self._dtype is np.int64

    @cached_property
    def _dtype(self) -> type[np.int64] | type[np.float64]:
        numbers = np.concatenate([[self.base], *(c.lookup for c in self.characteristics)])
        return np.int64 if np.all((numbers % 1 == 0) & (abs(numbers) < 1e12)) else np.float64

    @cached_property
    def _lookups(self) -> list[Floats]:
        return [c.lookup.astype(self._dtype) for c in self.characteristics]

    def with_points(self, name: str, value: Any, points: float, note: str = "") -> Scorecard:
        """Change the points of one attribute.

        Parameters
        ----------
        name : str
            The characteristic.
        value : object
            Any value that the attribute holds, or `MISSING` or `OTHER`. For a characteristic of
            several columns, give a tuple with a value for each.
        points : float
            The new points.
        note : str, optional
            The reason for the change, which is kept in the card's history.

        Returns
        -------
        Scorecard
            A new card.

        Raises
        ------
        DataError
            If the card has no such characteristic, or no attribute holds the value.
        """
        return edits.with_points(self, name, value, points, note)

    def with_reasons(self, reasons: Mapping[str, Any]) -> Scorecard:
        """Set the wording and the codes that `reasons` gives, by characteristic or by attribute.

        Parameters
        ----------
        reasons : mapping
            For each characteristic's name, a wording, a (code, wording) pair, or a dict with any of
            the keys "wording", "code" and "attributes". The last is a list of dicts, each with a
            "value" that names an attribute as in `with_points`, and its own "wording", "code" or
            both. What a dict leaves out stays as it was.

        Returns
        -------
        Scorecard
            A new card.

        Raises
        ------
        DataError
            If a name, a key or a value is unknown, or one attribute is worded in two ways.

        Examples
        --------
        >>> import lpscore as lp
        >>> income = lp.Characteristic.numeric("income", [20_000], [-10, 20], missing=-15)
        >>> unstated = {"value": lp.MISSING, "wording": "Income not stated"}
        >>> entry = {"wording": "Income too low", "attributes": [unstated]}
        >>> card = lp.Scorecard(500, [income]).with_reasons({"income": entry})
        >>> card.reasons({"income": [9000, None]}).reason_1.tolist()
        ['Income too low', 'Income not stated']
        """
        return edits.with_reasons(self, reasons)

    def shifted_to_zero(self) -> Scorecard:
        """Move points to or from the base, so that each characteristic's lowest points are 0.

        Returns
        -------
        Scorecard
            A new card that gives the same scores.
        """
        return edits.shifted_to_zero(self)

    def rescaled(self, scale: Scale, step: float | None = 1) -> Scorecard:
        """Move the card to another scale, keeping its probabilities but for rounding.

        Parameters
        ----------
        scale : Scale
            The new scale.
        step : float or None, default 1
            All points are rounded to multiples of this. None leaves them unrounded.

        Returns
        -------
        Scorecard
            A new card.

        Raises
        ------
        DataError
            If the card has no scale to move from.
        """
        return edits.rescaled(self, scale, step)

    def test_rows(
        self, reasons: int = 0, *, against: str = "average", codes: bool = False
    ) -> pd.DataFrame:
        """Make rows with which to test another implementation of this card.

        Between them, the rows have every edge, special code and category, missing values, and
        values that the card has never seen.

        Parameters
        ----------
        reasons : int, default 0
            The number of reasons to give for each row, as `expected_reason_1` onwards.
        against : {"average", "best"}, default "average"
            The points from which a loss is measured, as in the method `reasons`.
        codes : bool, default False
            Whether to give each reason's code in place of its wording.

        Returns
        -------
        pandas.DataFrame
            The card's columns, and the `expected_score` of each row.
        """
        return probes.probe_rows(Outputs.of(self, reasons, against, codes))

    def to_sql(
        self,
        table: str,
        dialect: str = "postgres",
        reasons: int = 0,
        *,
        against: str = "average",
        codes: bool = False,
        prefix: str = "",
    ) -> str:
        """Write the card as one SQL query.

        Parameters
        ----------
        table : str
            The table of applicants. Dots separate its name from its schema and its database.
        dialect : {"postgres", "sqlite", "duckdb", "spark", "tsql"}, default "postgres"
            The engine that is to run the query.
        reasons : int, default 0
            The number of reasons to give for each row, as `reason_1` onwards.
        against : {"average", "best"}, default "average"
            The points from which a loss is measured, as in the method `reasons`.
        codes : bool, default False
            Whether to give each reason's code in place of its wording.
        prefix : str, optional
            Letters, digits and underscores to put before each output's name, for a table that
            already has a column such as "score".

        Returns
        -------
        str
            A SELECT that gives every column of the table, then `unseen`, `score` and any reasons.
            The score and the reasons are NULL for a row that `score` would refuse.

        Raises
        ------
        DataError
            If the card reads a column that has the name of an output.
        """
        from lpscore.export.sql import to_sql

        return to_sql(Outputs.of(self, reasons, against, codes), table, dialect, prefix)

    def to_python(self, reasons: int = 0, *, against: str = "average", codes: bool = False) -> str:
        """Write the card as Python source code that imports nothing.

        Parameters
        ----------
        reasons : int, default 0
            The number of reasons to give for each row, as `reason_1` onwards.
        against : {"average", "best"}, default "average"
            The points from which a loss is measured, as in the method `reasons`.
        codes : bool, default False
            Whether to give each reason's code in place of its wording.

        Returns
        -------
        str
            A module with the functions `score(row)` and `unseen(row)`, which each take a dict.
            With reasons it also has `reasons(row)`, which gives a dict of `reason_1` onwards.
        """
        from lpscore.export.python_source import to_python

        return to_python(Outputs.of(self, reasons, against, codes))

    def to_pmml(
        self,
        path: str | os.PathLike[str],
        reasons: int = 4,
        against: str = "average",
        *,
        sends_numbers: bool = False,
    ) -> None:
        """Write the card as a PMML 4.4 Scorecard, which many decision engines can run.

        Its outputs are `score`, `unseen`, and `reason_1` onwards, which hold reason codes.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        reasons : int, default 4
            The number of reasons to give for each row.
        against : {"average", "best"}, default "average"
            The points from which a loss is measured, as in the method `reasons`.
        sends_numbers : bool, default False
            Say that the engine is given numbers, and never a file's text. It matters only for a
            card that was fitted on decimal commas, which otherwise refuses 4.125, as PMML cannot
            tell that number from the text for 4,125.

        Raises
        ------
        DataError
            If the card refuses unseen values, which PMML cannot do.
        """
        from lpscore.export.pmml import to_pmml

        to_pmml(self, path, reasons, against, sends_numbers)

    def to_excel(
        self,
        path: str | os.PathLike[str],
        X: Table = None,
        reasons: int = 4,
        *,
        against: str = "average",
        codes: bool = False,
    ) -> None:
        """Write a workbook with the card and a calculator whose formulas read the card's cells.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        X : Table, optional
            The applicants with which to fill the calculator. The default is `test_rows()`.
        reasons : int, default 4
            The number of reasons to give for each row, as `reason_1` onwards.
        against : {"average", "best"}, default "average"
            The points from which a loss is measured, as in the method `reasons`.
        codes : bool, default False
            Whether to give each reason's code in place of its wording.
        """
        from lpscore.export.excel import to_excel

        rows = self.test_rows() if X is None else as_frame(X)
        to_excel(Outputs.of(self, reasons, against, codes), path, rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the card as JSON. An interrupted write leaves an existing file whole.

        Parameters
        ----------
        path : str or path-like
            The file to write. `Scorecard.load` reads it back.
        """
        from lpscore.card.file_format import save

        save(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Scorecard:
        """Read a card that this or an earlier version of lpscore saved. Loading runs no code.

        Parameters
        ----------
        path : str or path-like
            The file to read.

        Returns
        -------
        Scorecard
            The card.

        Raises
        ------
        DataError
            If the file is not a sound card. The message names the file and the faulty field.
        """
        from lpscore.card.file_format import load

        return load(path)

    def heading(self) -> str:
        """Describe the card in one line.

        Returns
        -------
        str
            The base, the numbers of characteristics and attributes, and the scale.
        """
        scale = f"; {self.scale}" if self.scale else ""
        if self.scale and self.outcome == "share":
            share, pdo = 1 / (1 + self.scale.good_odds), self.scale.pdo
            scale = f"; {self.scale.points:g} points at a share of {share:.3g}, PDO {pdo:g}"
        characteristics = display.counted(len(self.characteristics), "characteristic")
        attributes = display.counted(self.n_attributes, "attribute")
        return f"Scorecard: base {self.base:g}, {characteristics}, {attributes}{scale}"

    def __repr__(self) -> str:
        lines = (c for c in self.characteristics if isinstance(c.bins, LineBins))
        single = [c.name for c in lines if c.points[NO] == 0]
        return display.as_text(self.heading(), self.table(), single)

    def _repr_html_(self) -> str:
        return display.as_html(self.heading(), self.table())


def by_name(row: Mapping[str, Any], columns: Sequence[str]) -> dict[str, Any]:
    """These columns of one row, whatever the letter case and padding of its keys."""
    values = {str(name): value for name, value in row.items()}
    keys = list(values)
    return {name: values[find_name(name, keys, "The row has no column")] for name in columns}
