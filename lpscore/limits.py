"""Limits on tables, fits and files as a whole. docs/data.md lists them, and a few narrower ones."""

MOST_COLUMNS = 20_000
MOST_CATEGORIES = 100_000
# In one program, and among the columns that a fit shortlists from.
MOST_ATTRIBUTES, MOST_CANDIDATE_ATTRIBUTES = 8000, 400_000
MOST_RULES = 2000
MOST_PROGRAM_VARIABLES = MOST_FETCHED_ROWS = 3_000_000
MOST_CARD_BYTES, MOST_CONFIG_BYTES = 64 << 20, 1 << 20
MOST_CARD_BRACKETS = 2_000_000
MOST_CROSSED_CELLS = 100_000_000
MOST_NESTING = 32
# Of any number in a setting or a rule, and of a card's points and scale.
LARGEST, LARGEST_POINTS = 1e15, 1e100
# Categories of fewer rows are too few to judge alone, and a card does not list them.
RARE_ROWS = 10
# However small the sample, a value that only this many applicants have could name them.
IDENTIFYING = 2


def rare_rows(total: float) -> float:
    """A category of fewer rows than this is rare. A very small sample lowers the bar."""
    return min(RARE_ROWS, total / 50)


def fewest_rows_in_bin(total: float) -> float:
    """Unless the user sets a limit."""
    return min(max(0.003 * total, 30), 500, total / 10)
