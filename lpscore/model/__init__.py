"""The immutable problem: variables, rows, loss, penalty and constraints. No algorithm."""
