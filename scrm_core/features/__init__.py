"""Conversion of table columns to the numeric features that estimators consume."""
