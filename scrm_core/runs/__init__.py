"""Training runs: a question, its fixed data split and the models trained on it."""
