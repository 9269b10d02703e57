"""The card as SQL, PMML, Excel formulas and Python."""
