"""On-disk storage of tables, runs and forecasts, and the dashboard's background jobs."""
