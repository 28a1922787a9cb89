"""Model-agnostic population optimizers, vectorized over independent runs."""
