"""Decision support from predicted risks: worklists, scenarios, recommendations and summaries."""
