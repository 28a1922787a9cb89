"""Classification metrics, curves and confidence intervals, computed from predictions alone."""
