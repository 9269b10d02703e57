"""A folder of Parquet files as one table, whose files may differ in their columns and types."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from lpscore.data.dask_frames import need_dask
from lpscore.data.file_cells import PARQUET_SUFFIXES, UNNAMED_INDEX
from lpscore.data.files import naming_the_file
from lpscore.data.frames import check_width, name_key
from lpscore.errors import DataError, listing

# Small files are read together, up to this many rows, so that there are fewer tasks.
_PIECE_ROWS = 500_000


@dataclass(frozen=True)
class Piece:
    """Some row groups of a file. `constants` come from folders named like region=north."""

    file: Path
    groups: list[int]
    constants: dict[str, str | None]


def open_folder(path: Path, with_index: bool = False) -> tuple[pa.Schema, list[Piece]]:
    """The columns of all the files, each in a type that holds them all, and the pieces to read."""
    need_dask(f"Reading the folder {path}")
    import pyarrow.parquet as pq

    pieces: list[Piece] = []
    kinds: dict[Path, dict[str, pa.Field]] = {}
    for name in _file_names(path):
        with naming_the_file(path / name), pq.ParquetFile(path / name) as file:
            constants = _partition_values(name)
            own = [f for f in file.schema_arrow if with_index or UNNAMED_INDEX not in f.name]
            if len({name_key(field.name) for field in own}) < len(own):
                raise DataError("Two of its columns differ only in letter case or padding.")
            sizes = [file.metadata.row_group(at).num_rows for at in range(file.num_row_groups)]
        fields = [*(pa.field(column, pa.string()) for column in constants), *own]
        kinds[name] = {name_key(field.name): field for field in fields}
        pieces += [Piece(path.resolve() / name, groups, constants) for groups in _runs(sizes)]
    keys = dict.fromkeys(key for own_kinds in kinds.values() for key in own_kinds)
    check_width(len(keys))
    schema = pa.schema(_common([own[key] for own in kinds.values() if key in own]) for key in keys)
    named = [column for column in schema.names if UNNAMED_INDEX not in column]
    for name, own_kinds in kinds.items():
        if absent := [column for column in named if name_key(column) not in own_kinds]:
            message = f"{path / name} lacks {listing(absent)}. Such cells are read as missing."
            warnings.warn(message, stacklevel=2)
            break
    return schema, pieces


def _file_names(path: Path) -> list[Path]:
    """The Parquet files under a folder, but for those with . or _ at the start of a name."""
    import pyarrow.dataset as ds

    root = path.resolve()
    # With a schema given, no file is opened yet, so files of other formats do no harm.
    files = map(Path, ds.dataset(root, pa.schema([]), "parquet").files)
    # A link to a folder, such as "latest", could give the same rows twice.
    names = (file.relative_to(root) for file in files if file.parent.resolve() == file.parent)
    if not (found := sorted(name for name in names if name.suffix.lower() in PARQUET_SUFFIXES)):
        raise DataError(f"Cannot read {path}: it is a folder with no .parquet files.")
    return found


def _partition_values(name: Path) -> dict[str, str | None]:
    """The values in folder names like region=north."""
    import pyarrow.dataset as ds

    keys = [unquote(folder.split("=")[0]) for folder in name.parent.parts if "=" in folder]
    # Left to find the types itself, Arrow would take the code 007 for the number 7.
    as_text = ds.HivePartitioning(pa.schema(dict.fromkeys(keys, pa.string())))
    values = ds.get_partition_keys(as_text.parse(name.as_posix()))
    return {key: values.get(key) for key in keys}


def _runs(sizes: Sequence[int]) -> Iterator[list[int]]:
    run: list[int] = []
    for at, size in enumerate(sizes):
        if run and size + sum(sizes[run[0] : at]) > _PIECE_ROWS:
            yield run
            run = []
        run.append(at)
    yield run


def _common(fields: Sequence[pa.Field]) -> pa.Field:
    kinds = {f.type.value_type if pa.types.is_dictionary(f.type) else f.type for f in fields}
    schemas = [pa.schema({fields[0].name: kind}) for kind in kinds]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive")[0]
    except pa.ArrowException:
        return pa.field(fields[0].name, pa.large_string())


def read_piece(schema: pa.Schema, piece: Piece) -> pa.Table:
    """A piece's rows, with the schema's columns and types."""
    import pyarrow.parquet as pq

    with naming_the_file(piece.file), pq.ParquetFile(piece.file) as file:
        wanted = {name_key(name) for name in schema.names}
        read = [name for name in file.schema_arrow.names if name_key(name) in wanted]
        table = file.read_row_groups(piece.groups, read)
        found = {name_key(k): pa.repeat(v, len(table)) for k, v in piece.constants.items()}
        found |= {name_key(name): table[name] for name in read}
        nulls = pa.nulls(len(table))
        return pa.table([_cast(found.get(name_key(f.name), nulls), f.type) for f in schema], schema)


def _cast(column: Any, kind: Any) -> Any:
    # By way of text, so that float32 0.7 is 0.7 and not a hair under.
    is_widened = column.type == pa.float32() and kind != column.type
    return (column.cast(pa.string()) if is_widened else column).cast(kind)


def _read_frame(schema: pa.Schema, piece: Piece, columns: Any = None) -> pd.DataFrame:
    own = schema if not columns else pa.schema(schema.field(name) for name in columns)
    frame: pd.DataFrame = read_piece(own, piece).to_pandas(date_as_object=False)
    return frame


def read_folder(path: Path) -> Any:
    """The folder as a Dask frame, of which only the columns that are used are read."""
    schema, pieces = open_folder(path)
    import dask.dataframe as dd

    empty = schema.empty_table().to_pandas(date_as_object=False)
    return dd.from_map(partial(_read_frame, schema), pieces, meta=empty, enforce_metadata=False)
