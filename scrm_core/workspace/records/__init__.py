"""The records that belong to a run or a table."""
