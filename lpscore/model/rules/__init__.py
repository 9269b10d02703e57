"""Rules on the printed points. `lpscore.rules` is their public face."""
