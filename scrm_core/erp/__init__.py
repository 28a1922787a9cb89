"""Business quantities derived from ERP fields."""
