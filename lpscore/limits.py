"""The sizes past which input is refused. docs/data.md lists them."""

MOST_COLUMNS = 20_000
MOST_CATEGORIES = 100_000
