"""The scorecard as data, scoring, and its file format."""
