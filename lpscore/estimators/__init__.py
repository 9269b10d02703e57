"""Settings in, fitted attributes out. pipeline.py is the way between."""
