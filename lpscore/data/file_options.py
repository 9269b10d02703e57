"""What a user may say about a file that could be read in more than one way."""

from dataclasses import dataclass

from lpscore.errors import DataError


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """Each is found from the file where it is None; see `read_table`."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    percent: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name, allowed in (("decimal", (".", ",")), ("percent", ("fraction", "number"))):
            if (value := getattr(self, name)) not in (None, *allowed):
                raise DataError(f"{name} must be one of {list(allowed)}; got {value!r}.")
        if self.separator is not None and len(self.separator) != 1:
            raise DataError(f"separator must be one character; got {self.separator!r}.")
