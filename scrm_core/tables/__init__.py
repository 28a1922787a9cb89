"""Read files, DataFrames and SQL queries into typed tables."""
