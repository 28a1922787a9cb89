"""The `scrm` command."""
