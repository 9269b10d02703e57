"""SQL, PMML, Excel, plots and the report."""
