"""Arguments in, library calls, output."""
