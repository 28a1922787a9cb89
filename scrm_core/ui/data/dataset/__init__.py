"""The planning dataset on the Data page: adding its sources, its questions, and its tabs."""
