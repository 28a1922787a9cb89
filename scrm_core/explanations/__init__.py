"""SHAP, LIME and reason codes, all in terms of the table's original columns."""
