"""Score a file or a folder of any size, a batch at a time."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from lpscore.card.outputs import Outputs
from lpscore.card.scorecard import Scorecard
from lpscore.card.unseen import Tally, check_unseen, count_unseen, unseen_names
from lpscore.data.atomic import creating_folder
from lpscore.data.dask_frames import DaskParts
from lpscore.data.file_cells import UNNAMED_INDEX
from lpscore.data.file_numbers import as_pandas
from lpscore.data.file_options import FileOptions
from lpscore.data.files import read_batches
from lpscore.data.folders import Piece, open_folder, read_piece
from lpscore.data.frames import find_name
from lpscore.data.writing import write_batches
from lpscore.parts import Parts
from lpscore.progress import Progress

# Some rows with their scores, and how many values of each characteristic were unseen.
Scored = tuple[pa.Table, Tally]


@dataclass(frozen=True)
class FileScorer:
    """Writes every row as it was typed, with its score. Each method gives the number of rows."""

    outputs: Outputs
    with_points: bool
    verbatim: bool = False

    @property
    def card(self) -> Scorecard:
        return self.outputs.card

    def score_file(self, path: Path, out: Path, options: FileOptions, progress: Progress) -> int:
        batches = read_batches(path, options, self.outputs.reading)
        return self._write((self._scored(*batch) for batch in batches), out, progress)

    def score_folder(self, path: Path, out: Path, progress: Progress) -> int:
        """Into one file or, if `out` has no suffix, into a new folder that the workers write."""
        schema, pieces = open_folder(path, with_index=True)
        names = [find_name(n, schema.names, f"{path} has no column") for n in self.outputs.columns]
        text = [find_name(name, names, "") for name in self.outputs.reading.text]

        def score(piece: Piece) -> Scored:
            table = read_piece(schema, piece)
            return self._scored(table, as_pandas(table.select(list(dict.fromkeys(names))), text))

        def write(part: tuple[Scored, Path]) -> tuple[int, Tally]:
            (table, unseen), file = part
            write_batches(iter([table]), file)
            return len(table), unseen

        scored = DaskParts[Piece](pieces).planned(score)
        if out.suffix:
            return self._write((item.compute() for item in scored.items), out, progress)
        progress(f"Scoring {len(scored.items):,} partitions")
        with creating_folder(out) as scratch:
            files = [scratch / f"part-{at:06}.parquet" for at in range(len(scored.items))]
            rows, unseen = scored.zipped(Parts[Path](files)).total(write)
            check_unseen(self.card.characteristics, unseen, 2)
        return rows

    def _write(self, batches: Iterable[Scored], out: Path, progress: Progress) -> int:
        unseen: Tally = Counter()
        rows = 0

        def counted() -> Iterator[pa.Table]:
            nonlocal rows
            for table, own in batches:
                unseen.update(own)
                rows += len(table)
                progress(f"Scored {rows:,} rows")
                yield table
            # Before the file takes its place, so that a refusal leaves none.
            check_unseen(self.card.characteristics, unseen, 2)

        write_batches(counted(), out, self.verbatim)
        return rows

    def _scored(self, batch: pa.Table, frame: pd.DataFrame) -> Scored:
        card, characteristics = self.card, self.card.characteristics
        codes = card.assigned(frame)
        unseen = count_unseen(characteristics, frame, codes)
        added: dict[str, Any] = {"score": card.total(codes, len(frame))}
        if card.scale is not None:
            added[card.predicts] = card.scale.probability(added["score"])
        for c, found in zip(characteristics, codes, strict=True) if self.with_points else ():
            added[f"points_{c.name}"] = c.lookup.take(found)
        for name, own in self.outputs.of_rows(frame, codes, added["score"]).items():
            added[name] = pa.array(own).cast(pa.string())
        marks = unseen_names(characteristics, codes, len(frame))
        wordings = pa.array([own or None for own in marks.categories], pa.string())
        added["unseen"] = wordings.take(marks.codes)
        taken = {*added, *batch.column_names}
        names = [_kept_name(name, added, taken) for name in batch.column_names]
        return pa.table([*batch.columns, *added.values()], names=[*names, *added]), unseen


def _kept_name(name: str, added: Collection[str], taken: set[str]) -> str:
    """An input column's name in the output."""
    if name.startswith(UNNAMED_INDEX):
        name = f"index_{name.removeprefix(UNNAMED_INDEX).rstrip('_')}".removesuffix("_0")
    elif name.lower() not in added:
        return name
    while name in taken or name.lower() in added:
        name = f"input_{name}"
    return name
