"""Export of results as CSV, Excel and HTML files."""
